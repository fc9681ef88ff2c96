package doctor

import (
	"cmp"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// MaxUnproven is how many pods repair stops before one of them has a network again.
	MaxUnproven = 3
	// provenWithin is ample for kubelet to make a new sandbox, which takes it about 8 s.
	provenWithin = time.Minute
)

// IsOverdue reports whether a repair should have been proven by this uptime.
func IsOverdue(r survey.Repair, uptime time.Duration) bool {
	return r.Ended > 0 && uptime-r.Ended >= provenWithin
}

func repairIsHalted(e exam) hnsready.Verdict {
	var overdue []Pod
	for _, r := range e.Repairs.Unproven {
		if IsOverdue(r, e.Clock.Uptime) {
			overdue = append(overdue, PodOf(r.Pod, cmp.Or(r.Failure, "no new sandbox has an endpoint")))
		}
	}
	if len(overdue) < MaxUnproven {
		return nothing
	}
	return hnsready.Fail(hnsready.Missing, "repair has halted, as its last pods have no network yet: "+listPods(overdue),
		"see their events for why; repair goes on by itself once a new pod gets a network, or these are deleted")
}
