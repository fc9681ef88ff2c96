package survey

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

const (
	// restartTime is how long a daemon may be missing while it restarts. RKE2 waits 5 s before it restarts kube-proxy.
	restartTime = 10 * time.Second
	// So many exits within crashLoopSpan are a crash loop, until the daemon has run for stableAfter.
	crashLoopExits = 3
	crashLoopSpan  = 10 * time.Minute
	stableAfter    = 2 * time.Minute
	// exitsName names the volatile text in which the watcher keeps its [exits].
	exitsName = "exits"
)

// exits has a key for each daemon that a watcher has seen run in this boot, with the uptimes of its last exits.
type exits map[string][]time.Duration

// Daemon is the state of a [profile.Daemon].
type Daemon struct {
	Name         string
	IsMissing    bool      `json:",omitzero"`
	MissingSince time.Time `json:",omitzero"`
	Started      time.Time `json:",omitzero"` // if it runs
	WasSeen      bool      `json:",omitzero"` // running, by a watcher of this boot
	CrashLoops   bool      `json:",omitzero"`
	Log          DaemonLog `json:",omitzero"` // read only if something is wrong

	pids []int
}

// MayBeRestarting reports whether it has been missing only for a moment.
func (d Daemon) MayBeRestarting(now time.Time) bool { return now.Sub(d.MissingSince) < restartTime }

// DaemonsOf is for a node that an earlier release has saved. That has the network
// agent's processes, and says whether kube-proxy runs only where DNS fails.
func DaemonsOf(n Node) (daemons []Daemon) {
	for _, d := range n.Gate.Needs.Daemons() {
		switch {
		case d.Name == profile.KubeProxy.Name && n.DNS.ProxyRuns.Known():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: !n.DNS.ProxyRuns.Value})
		case d.Name != profile.KubeProxy.Name && d.StaysRunning() && n.Gate.SeesAgent():
			daemons = append(daemons, Daemon{Name: d.Name, IsMissing: len(d.Among(n.Gate.Processes.Value)) == 0})
		}
	}
	return daemons
}

// readDaemons reads the log of each daemon that is missing, or has one of the suspect roles.
// It returns nil on Linux, where a container sees only its own processes.
func (s *Surveyor) readDaemons(ctx context.Context, n Node, suspect profile.Role) (daemons []Daemon) {
	if !n.Gate.HasHNS {
		return nil
	}
	running, err := s.daemonProcesses(n)
	if err != nil {
		return s.last.Daemons
	}
	seen, stored := exits{}, s.Machine.VolatileText(exitsName)
	if json.Unmarshal([]byte(stored), &seen) != nil || seen == nil {
		seen = exits{}
	}
	for _, known := range n.Gate.Needs.Daemons() {
		last := s.lastDaemon(known.Name)
		d := newDaemon(known, running)
		if s.IsWatcher {
			seen.record(last, d, s.Machine.Clock().Uptime)
		}
		_, d.WasSeen = seen[d.Name]
		d.CrashLoops = seen.showCrashLoop(d.Name, s.Machine.Clock().Uptime)
		if d.IsMissing || d.CrashLoops || known.Role&suspect != 0 {
			d.Log, _ = answer.Within(ctx, s.Timeout, func() (DaemonLog, error) {
				return s.readDaemonLog(known, n.Runtime.Bin), nil
			})
		}
		if d.IsMissing {
			d.MissingSince = missingSince(last, d.Log)
		}
		daemons = append(daemons, d)
	}
	if text, _ := json.Marshal(seen); s.IsWatcher && string(text) != stored {
		_ = s.Machine.SetVolatileText(exitsName, string(text)) // without it only the logs show which daemons the node has
	}
	return daemons
}

// awaitRestarts is readDaemons for a command that looks only once. It gives a daemon
// whose log has just been written the time to come back.
func (s *Surveyor) awaitRestarts(ctx context.Context, n Node, suspect profile.Role) []Daemon {
	isRestarting := func(d Daemon) bool { return d.IsMissing && d.Log.Path != "" && d.MayBeRestarting(time.Now()) }
	for {
		s.last.Daemons = s.readDaemons(ctx, n, suspect)
		if !slices.ContainsFunc(s.last.Daemons, isRestarting) || !answer.Sleep(ctx, time.Second) {
			return s.last.Daemons
		}
	}
}

func (s *Surveyor) daemonProcesses(n Node) ([]process.Process, error) {
	agent := n.Gate.Needs.Agent
	return s.Machine.Processes(agent.Process+"*", agent.Shared, profile.KubeProxy.Agent.Process+"*")
}

func (s *Surveyor) lastDaemon(name string) Daemon {
	for _, d := range s.last.Daemons {
		if d.Name == name {
			return d
		}
	}
	return Daemon{}
}

func newDaemon(known profile.Daemon, running []process.Process) Daemon {
	d := Daemon{Name: known.Name}
	for _, p := range known.Among(running) {
		d.pids = append(d.pids, p.PID)
		if d.Started.IsZero() || p.Started.Before(d.Started) {
			d.Started = p.Started
		}
	}
	d.IsMissing = known.StaysRunning() && d.pids == nil
	return d
}

// missingSince goes by the log for a daemon that was not running at the first look.
func missingSince(last Daemon, log DaemonLog) time.Time {
	switch {
	case last.IsMissing:
		return last.MissingSince
	case last.Name == "" && log.Path != "" && log.Modified.Before(time.Now()):
		return log.Modified
	}
	return time.Now()
}

func (e exits) record(last, now Daemon, uptime time.Duration) {
	if _, ok := e[now.Name]; !ok && now.pids != nil {
		e[now.Name] = nil
	}
	stillRuns := slices.ContainsFunc(last.pids, func(pid int) bool { return slices.Contains(now.pids, pid) })
	if last.pids != nil && !stillRuns {
		times := append(slices.Clone(e[now.Name]), uptime)
		e[now.Name] = times[max(len(times)-crashLoopExits, 0):]
	}
}

func (e exits) showCrashLoop(name string, uptime time.Duration) bool {
	times := e[name]
	return len(times) >= crashLoopExits && uptime-times[0] < crashLoopSpan && uptime-times[len(times)-1] < stableAfter
}
