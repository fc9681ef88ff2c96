package doctor

import (
	"cmp"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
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

// whyNoRepair returns which skipped check keeps repair from trusting the report, or "".
// A pod that is stopped on a node that is not ready does not come back.
func (e input) whyNoRepair() string {
	for _, check := range []hnsready.Check{CutOff, Repair, hnsready.CheckHNS, hnsready.CheckNetwork} {
		if e.Gate.Needs.Skips(check) {
			return string(check) + " is skipped"
		}
	}
	if e.SkippedFailure != "" {
		return string(e.SkippedFailure) + " is skipped, and would not pass"
	}
	return ""
}

func repairWorks(e input) hnsready.Verdict {
	if why := e.whyNoRepair(); why != "" && e.Repairs.IsOn {
		v := gate.Warn(Skipped, "repair stops no pod, because "+why,
			"take that name out of --skip, or delete the pods that are cut off")
		return gate.Expecting(v, "repair acts on checks that have run")
	}
	if e.Repairs.Obstacle != "" {
		v := hnsready.Fail(hnsready.Unreadable, "no pod can be repaired: "+e.Repairs.Obstacle,
			"make crictl work for the watcher, or run install --repair=false")
		return gate.Expecting(v, "the watcher can run crictl")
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
