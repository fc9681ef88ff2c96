package survey

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const (
	// restartTime is how long a daemon may be missing while it restarts. RKE2 waits 5 s before it restarts kube-proxy.
	restartTime = 10 * time.Second
	// bootTime is how long after a boot a daemon may not have started yet.
	bootTime = 5 * time.Minute
	// stableLogInterval is how often the log of a stable daemon is read while nothing points to it.
	stableLogInterval = time.Minute
)

// Daemon is the state of a [daemon.Daemon].
type Daemon struct {
	Name      string
	IsMissing bool `json:",omitzero"`
	// IsUnknown is whether it has only processes that cannot be opened.
	IsUnknown bool `json:",omitzero"`
	// MissingSince is when this surveyor first found it missing.
	MissingSince time.Time `json:",omitzero"`
	// Started is when the oldest of its processes started.
	Started time.Time `json:",omitzero"`
	// WasSeen is whether this surveyor has ever seen it running.
	WasSeen bool `json:",omitzero"`
	// IsRegistered is whether it is a Windows service.
	IsRegistered bool       `json:",omitzero"`
	CrashLoops   bool       `json:",omitzero"`
	Log          daemon.Log `json:",omitzero"`

	logReadAt time.Time
}

// hasRun reports whether it is known to have run in this boot. An older log only shows that the node should have it.
func (d Daemon) hasRun(clock volatile.Clock) bool {
	return d.WasSeen || clock.InThisBoot(d.Log.Modified)
}

// IsInstalled reports whether a service or a log shows that the node has this daemon.
func (d Daemon) IsInstalled() bool {
	return d.IsRegistered || d.Log.Path != ""
}

// IsStable reports whether its process has run for longer than one that is going to fail.
func (d Daemon) IsStable(now time.Time) bool {
	return !d.Started.IsZero() && now.Sub(d.Started) > daemon.StableAfter
}

// IsYetToStart reports whether it is missing early in a boot, and has not run in it.
func (d Daemon) IsYetToStart(n Node) bool {
	return d.IsMissing && !d.hasRun(n.Clock) && n.Now.Sub(n.Clock.BootedNow) < bootTime
}

func (d Daemon) mayBeRestarting(n Node) bool {
	return d.IsMissing && d.hasRun(n.Clock) && n.Now.Sub(d.MissingSince) < restartTime
}

// IsDead reports whether it keeps crashing, or should be running by now and is not.
func (d Daemon) IsDead(n Node) bool {
	if d.CrashLoops {
		return true
	}
	if !d.IsMissing || d.IsYetToStart(n) || d.mayBeRestarting(n) {
		return false
	}
	// The CNI config alone does not show that the node should have it.
	return d.WasSeen || d.IsInstalled()
}

// DaemonsOf returns the daemons of a node that an early release has saved without them.
// Such a node has the network agent's processes, and says whether kube-proxy runs only if DNS fails.
func DaemonsOf(n Node) []Daemon {
	var daemons []Daemon
	for _, d := range daemon.Of(n.Gate.Needs) {
		isProxy := d.Name == daemon.KubeProxy.Name
		switch {
		case isProxy && n.DNS.ProxyRuns.Known():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: !n.DNS.ProxyRuns.Value})
		case !isProxy && d.StaysRunning() && n.Gate.SeesAgent():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: len(d.Among(n.Gate.Processes.Value)) == 0})
		}
	}
	return daemons
}

// readDaemons returns the state of each daemon, or their last state if the processes cannot be listed.
// It returns nil on Linux, where a container sees only its own processes.
func (s *Surveyor) readDaemons(ctx context.Context, n Node) []Daemon {
	if !n.Gate.HasHNS {
		return nil
	}
	agent := n.Gate.Needs.Agent
	for {
		processes, err := s.Machine.Processes(agent.Process+"*", agent.Shared, daemon.KubeProxy.Agent.Process+"*")
		if err != nil {
			return s.last.Daemons
		}
		n.Now = time.Now()
		n.Clock = s.Machine.Clock()
		suspects := n.suspects()
		var daemons []Daemon
		for _, known := range daemon.Of(n.Gate.Needs) {
			daemons = append(daemons, s.readDaemon(ctx, n, known, processes, suspects))
		}
		s.last.Daemons = daemons

		// A command that looks only once gives a daemon that is missing the time to come back.
		isRestarting := func(d Daemon) bool { return d.mayBeRestarting(n) && !d.CrashLoops }
		if s.IsWatcher || !slices.ContainsFunc(daemons, isRestarting) {
			return daemons
		}
		answer.Sleep(ctx, time.Second)
		if ctx.Err() != nil {
			return daemons
		}
	}
}

// readDaemon returns the state of one daemon. It reads the log only if that may have something to say.
func (s *Surveyor) readDaemon(
	ctx context.Context, n Node, known daemon.Daemon, processes []process.Process, suspects daemon.Role,
) Daemon {
	last := s.lastDaemon(known.Name)
	d := stateOf(known, known.Among(processes), last, n.Now)
	isSuspect := d.IsMissing || known.Role&suspects != 0
	if !isSuspect && !known.StaysRunning() {
		return d
	}
	if !isSuspect && d.IsStable(n.Now) && n.Now.Sub(last.logReadAt) < stableLogInterval {
		d.Log = last.Log
		d.logReadAt = last.logReadAt
		return d
	}

	registered := known.ServicesAmong(s.readServices())
	d.IsRegistered = len(registered) > 0
	d.logReadAt = n.Now
	withLog, err := answer.Within(ctx, s.Timeout, func() (Daemon, error) {
		return s.withLog(d, n, known, processes, registered), nil
	})
	if err != nil { // The disk hangs, so the report goes without a quote.
		return d
	}
	return withLog
}

// lastDaemon returns the state that the last look found, or a zero one.
func (s *Surveyor) lastDaemon(name string) Daemon {
	for _, d := range s.last.Daemons {
		if d.Name == name {
			return d
		}
	}
	return Daemon{}
}

// stateOf returns what its running processes and its last state say of a daemon.
func stateOf(known daemon.Daemon, running []process.Process, last Daemon, now time.Time) Daemon {
	d := Daemon{Name: known.Name, IsMissing: known.StaysRunning() && len(running) == 0}
	isSurelyRunning := false
	for _, p := range running {
		if p.IsUnknown {
			continue
		}
		isSurelyRunning = true
		if d.Started.IsZero() || p.Started.Before(d.Started) {
			d.Started = p.Started
		}
	}
	d.IsUnknown = len(running) > 0 && !isSurelyRunning
	d.WasSeen = last.WasSeen || isSurelyRunning
	if d.IsMissing {
		d.MissingSince = cmp.Or(last.MissingSince, now)
	}
	return d
}

// readServices returns the machine's services, which seldom change.
func (s *Surveyor) readServices() []services.Service {
	if time.Since(s.askedServices) > slowInterval {
		s.services = s.Machine.Services()
		s.askedServices = time.Now()
	}
	return s.services
}

// withLog finds the daemon's logs, and returns d with what they say.
func (s *Surveyor) withLog(
	d Daemon, n Node, known daemon.Daemon, processes []process.Process, registered []services.Service,
) Daemon {
	running := known.Among(processes)
	logs := known.NamedLogs(running, registered)
	if len(logs) == 0 || !n.Clock.InThisBoot(logs[0].Modified) {
		logs = append(logs, known.UsualLogs(n.Runtime.Bin, s.Machine.Path)...)
		slices.SortStableFunc(logs, func(a, b daemon.File) int { return b.Modified.Compare(a.Modified) })
	}
	if !known.StaysRunning() { // Only its log says which process is a step of the start-up.
		running = processes
	}
	d.Log, d.CrashLoops = known.Read(logs, running, n.Clock)
	return d
}

// suspects returns the roles of the daemons that may have caused a fault of this node.
func (n Node) suspects() daemon.Role {
	roles := daemon.Suspect(n.fault())
	if n.Installation.Entry.Path == "" {
		roles |= daemon.InstallsCNI
	}
	if n.DNS.IsMissing() {
		roles |= daemon.ProgramsServices
	}
	hasJustFailed := func(e eventlog.Event) bool { return e.IsFailedADD() && n.Now.Sub(e.Time) < 10*time.Minute }
	if slices.ContainsFunc(n.Log.Events, hasJustFailed) {
		roles |= daemon.BuildsNetwork | daemon.UpdatesNetwork
	}
	return roles
}

// isRuntimeStopped reports whether no container runtime is running. It looks only if that could explain a fault.
func (s *Surveyor) isRuntimeStopped(n Node) bool {
	lacksDaemon := slices.ContainsFunc(n.Daemons, func(d Daemon) bool { return d.IsMissing })
	hasFault := lacksDaemon || n.suspects() != 0
	if !n.Gate.HasHNS || !hasFault {
		return false
	}
	runtimes, err := s.Machine.Processes("containerd", "dockerd")
	return err == nil && len(runtimes) == 0
}
