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
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const (
	// restartTime is how long a daemon may be missing while it restarts. RKE2 waits 5 s before it restarts kube-proxy.
	restartTime = 10 * time.Second
	// bootTime is how long after a boot a daemon may not have started yet.
	bootTime = 5 * time.Minute
)

// Daemon is the state of a [daemon.Daemon].
type Daemon struct {
	Name         string
	IsMissing    bool       `json:",omitzero"`
	IsUnknown    bool       `json:",omitzero"` // its only process cannot be opened
	MissingSince time.Time  `json:",omitzero"` // when this process first found it so
	Started      time.Time  `json:",omitzero"` // if it runs
	WasSeen      bool       `json:",omitzero"` // running, by this process
	IsRegistered bool       `json:",omitzero"` // as a service
	CrashLoops   bool       `json:",omitzero"`
	Log          daemon.Log `json:",omitzero"`

	readAt time.Time // of the log
}

// hasRun reports whether it is known to have run in this boot. An older log only shows that the node should have it.
func (d Daemon) hasRun(clock volatile.Clock) bool {
	return d.WasSeen || clock.InThisBoot(d.Log.Modified)
}

// IsYetToStart is for one that is missing early in a boot.
func (d Daemon) IsYetToStart(n Node) bool {
	return d.IsMissing && !d.hasRun(n.Clock) && n.Now.Sub(n.Clock.BootedNow) < bootTime
}

func (d Daemon) mayBeRestarting(n Node) bool {
	return d.IsMissing && d.hasRun(n.Clock) && n.Now.Sub(d.MissingSince) < restartTime
}

// IsDead takes a second sign that the node has such a daemon, beside its CNI config.
func (d Daemon) IsDead(n Node) bool {
	belongsHere := d.WasSeen || d.IsRegistered || d.Log.Path != ""
	return d.CrashLoops || d.IsMissing && belongsHere && !d.IsYetToStart(n) && !d.mayBeRestarting(n)
}

// DaemonsOf is for a saved node that has none. That has the network
// agent's processes, and says whether kube-proxy runs only where DNS fails.
func DaemonsOf(n Node) (daemons []Daemon) {
	for _, d := range daemon.Of(n.Gate.Needs) {
		switch {
		case d.Name == daemon.KubeProxy.Name && n.DNS.ProxyRuns.Known():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: !n.DNS.ProxyRuns.Value})
		case d.Name != daemon.KubeProxy.Name && d.StaysRunning() && n.Gate.SeesAgent():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: len(d.Among(n.Gate.Processes.Value)) == 0})
		}
	}
	return daemons
}

// readDaemons returns nil on Linux, where a container sees only its own processes.
// For a command that looks only once, it gives a daemon that is missing the time to come back.
func (s *Surveyor) readDaemons(ctx context.Context, n Node) []Daemon {
	if !n.Gate.HasHNS {
		return nil
	}
	agent := n.Gate.Needs.Agent
	for {
		running, err := s.Machine.Processes(agent.Process+"*", agent.Shared, daemon.KubeProxy.Agent.Process+"*")
		if err != nil {
			break
		}
		n.Now, n.Clock, n.Daemons = time.Now(), s.Machine.Clock(), nil
		suspects := n.suspects()
		for _, known := range daemon.Of(n.Gate.Needs) {
			n.Daemons = append(n.Daemons, s.readDaemon(ctx, n, known, running, suspects))
		}
		s.last.Daemons = n.Daemons
		isRestarting := func(d Daemon) bool { return d.mayBeRestarting(n) && !d.CrashLoops }
		if s.IsWatcher || !slices.ContainsFunc(n.Daemons, isRestarting) || !answer.Sleep(ctx, time.Second) {
			break
		}
	}
	return s.last.Daemons
}

func (s *Surveyor) readDaemon(
	ctx context.Context, n Node, known daemon.Daemon, all []process.Process, suspects daemon.Role,
) Daemon {
	running := known.Among(all)
	var last Daemon
	if i := slices.IndexFunc(s.last.Daemons, func(d Daemon) bool { return d.Name == known.Name }); i >= 0 {
		last = s.last.Daemons[i]
	}
	d := Daemon{Name: known.Name, IsMissing: known.StaysRunning() && len(running) == 0, IsUnknown: len(running) > 0}
	for _, p := range running {
		d.IsUnknown = d.IsUnknown && p.IsUnknown
		if !p.IsUnknown && (d.Started.IsZero() || p.Started.Before(d.Started)) {
			d.Started = p.Started
		}
	}
	d.WasSeen = last.WasSeen || len(running) > 0 && !d.IsUnknown
	if d.IsMissing {
		d.MissingSince = cmp.Or(last.MissingSince, n.Now)
	}
	isSuspect := d.IsMissing || known.Role&suspects != 0
	isStable := !d.Started.IsZero() && n.Now.Sub(d.Started) > daemon.StableAfter
	if !isSuspect && (!known.StaysRunning() || isStable && n.Now.Sub(last.readAt) < time.Minute) {
		if isStable {
			d.Log, d.readAt = last.Log, last.readAt
		}
		return d
	}
	d.readAt = n.Now
	if time.Since(s.askedServices) > slowInterval {
		s.services, s.askedServices = s.Machine.Services(), time.Now()
	}
	registered := known.ServicesAmong(s.services)
	d.IsRegistered = len(registered) > 0
	withLog, err := answer.Within(ctx, s.Timeout, func() (Daemon, error) {
		d := d
		logs := known.NamedLogs(running, registered)
		if logs == nil || !n.Clock.InThisBoot(logs[0].Modified) {
			logs = append(logs, known.UsualLogs(n.Runtime.Bin, s.Machine.Path)...)
			slices.SortStableFunc(logs, func(a, b daemon.File) int { return b.Modified.Compare(a.Modified) })
		}
		writers := running
		if !known.StaysRunning() { // Only its log says which process is a step of the start-up.
			writers = all
		}
		d.Log, d.CrashLoops = known.Read(logs, writers, n.Clock)
		return d, nil
	})
	if err != nil {
		return d
	}
	return withLog
}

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
