package doctor

import (
	"cmp"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// MaxUnverified is how many pods repair stops before one of them has a network again.
	MaxUnverified = 3
	// verifyTimeout is ample for kubelet to make a new sandbox, which takes it about 8 s.
	verifyTimeout = time.Minute
)

// HasTimedOut reports whether a repaired pod should have had a network again by this uptime.
func HasTimedOut(r survey.Repair, uptime time.Duration) bool {
	return r.Ended > 0 && uptime-r.Ended >= verifyTimeout
}

func repairWorks(e input) hnsready.Verdict {
	if e.Repairs.Obstacle != "" {
		return hnsready.Fail(hnsready.Unreadable, "no pod can be repaired: "+e.Repairs.Obstacle,
			"make crictl work for the watcher, or run it without --repair").Expecting("the watcher can run crictl")
	}
	var timedOut []Pod
	for _, r := range e.Repairs.Unverified {
		if HasTimedOut(r, e.Clock.Uptime) {
			timedOut = append(timedOut, PodOf(r.Pod, cmp.Or(r.Failure, "no new sandbox has an endpoint")))
		}
	}
	if len(timedOut) < MaxUnverified {
		return nothing
	}
	return hnsready.Fail(hnsready.Missing,
		"repair has halted, because the last pods that it restarted still have no network: "+listPods(timedOut),
		"see those pods' events for why; repair resumes once a new pod gets a network, or those pods are deleted")
}
