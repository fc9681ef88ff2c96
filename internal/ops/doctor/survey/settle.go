package survey

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

const (
	// settlePoll covers the moment between one plugin of a DEL and the next, or the record's removal.
	settlePoll = 250 * time.Millisecond
	// settleLimit is how long a DEL gets to finish.
	settleLimit = 8 * time.Second
)

// settle notes which pods are newly missing, and drops those that were only in the middle of DEL.
func (s *Surveyor) settle(ctx context.Context, n Node, pods []Pod) []Pod {
	isNew := func(p Pod) bool { return p.isMissing() && p.MissingSince.IsZero() }
	ended := s.awaitPlugins(ctx, n, func() bool {
		pods = slices.DeleteFunc(pods, func(p Pod) bool { return isNew(p) && !p.Exists() })
		return slices.ContainsFunc(pods, isNew)
	})
	for i := range pods {
		p := &pods[i]
		if isNew(*p) {
			p.MissingSince, p.MayBeDeleting = time.Now(), !ended
		} else if !p.isMissing() {
			p.MissingSince, p.MayBeDeleting, p.NotRunning = time.Time{}, false, false
		}
	}
	return pods
}

// awaitPlugins waits, for as long as there is a reason to, for the CNI plugins that are
// running: any of them may be a DEL. It returns false if one still runs after settleLimit.
func (s *Surveyor) awaitPlugins(ctx context.Context, n Node, hasReason func() bool) (ended bool) {
	var names []string
	for _, plugin := range n.Installation.Plugins {
		names = append(names, plugin.Name)
	}
	// A plugin's call has no arguments. Calico's agent can run from the same file.
	isPlugin := func(p process.Process) bool { return slices.Contains(names, p.Name) && len(p.Args) <= 1 }
	// The first polls collect plugins, and the last one comes after they have all ended.
	const collecting = 2
	awaited := map[int]bool{}
	for poll := 0; hasReason() && !ended; poll++ {
		if time.Duration(poll)*settlePoll > settleLimit || ctx.Err() != nil {
			return false
		}
		running, _ := s.Machine.Processes(names...) // without them the pause alone must do
		ended = poll >= collecting
		for _, p := range running {
			awaited[p.PID] = awaited[p.PID] || poll < collecting && isPlugin(p)
			ended = ended && !awaited[p.PID]
		}
		time.Sleep(settlePoll)
	}
	return true
}
