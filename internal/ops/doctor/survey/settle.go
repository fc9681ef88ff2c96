package survey

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// A DEL removes a pod's endpoint first, and its record last. In between, the pod looks cut off.

const (
	// settlePoll covers the moment between one plugin of a DEL and the next, or the record's removal.
	settlePoll = 250 * time.Millisecond
	// settleLimit is how long a DEL gets to finish.
	settleLimit = 8 * time.Second
	// Only the plugins that run at these first polls are waited for. A later one belongs to another pod.
	collectingPolls = 2
)

func (p Pod) isNewlyMissing() bool { return p.isMissing() && p.MissingSince.IsZero() }

// settle notes which pods are newly missing, and returns the pods without those that were only in the middle of DEL.
func (s *Surveyor) settle(ctx context.Context, n Node, pods []Pod) []Pod {
	pods, pluginStillRuns := s.awaitDeletions(ctx, n, pods)
	for i := range pods {
		p := &pods[i]
		switch {
		case p.isNewlyMissing():
			p.MissingSince = time.Now()
			p.MayBeDeleting = pluginStillRuns
		case !p.isMissing():
			p.MissingSince = time.Time{}
			p.MayBeDeleting = false
			p.NotRunning = false
		}
	}
	return pods
}

// awaitDeletions waits, while any pod is newly missing, for the CNI plugins that are running: each may be its DEL.
// It returns the pods that have not been deleted, and whether it has given up on a plugin that still runs.
func (s *Surveyor) awaitDeletions(ctx context.Context, n Node, pods []Pod) (left []Pod, pluginStillRuns bool) {
	var names []string
	for _, plugin := range n.Installation.Plugins {
		names = append(names, plugin.Name)
	}
	awaited := map[int]bool{}
	allHaveEnded := false
	for poll := 0; ; poll++ {
		pods = slices.DeleteFunc(pods, func(p Pod) bool { return p.isNewlyMissing() && !p.Exists() })
		if allHaveEnded || !slices.ContainsFunc(pods, Pod.isNewlyMissing) {
			return pods, false
		}
		if time.Duration(poll)*settlePoll > settleLimit || ctx.Err() != nil {
			return pods, true
		}

		// If the processes cannot be listed, the pauses alone must do.
		running, _ := s.Machine.Processes(names...)
		if poll < collectingPolls {
			for _, p := range running {
				// A plugin's call has no arguments. Calico's agent can run from the same file.
				if slices.Contains(names, p.Name) && len(p.Args) <= 1 {
					awaited[p.PID] = true
				}
			}
		} else {
			allHaveEnded = !slices.ContainsFunc(running, func(p process.Process) bool { return awaited[p.PID] })
		}
		time.Sleep(settlePoll)
	}
}
