package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

func (r *Repairer) retryFailedStops(ctx context.Context, runtime containerd.Crictl) {
	for _, p := range r.inFlight {
		if !p.Stopped && !p.isStopping && time.Now().After(p.retryAt) {
			r.start(ctx, runtime, p, retry)
		}
	}
}

// startDueRepairs starts to stop as many of the pods that are cut off as there is room for.
func (r *Repairer) startDueRepairs(ctx context.Context, runtime containerd.Crictl, report doctor.Report) error {
	var due []doctor.Pod
	for _, pod := range report.CutOff {
		if r.isDue(pod, report.At) {
			due = append(due, pod)
		}
	}
	if len(due) == 0 {
		return nil
	}

	sandboxes, err := runtime.RunningSandboxes(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(due, func(a, b doctor.Pod) int {
		return cmp.Compare(rank(sandboxes[a.Sandbox]), rank(sandboxes[b.Sandbox]))
	})
	for _, pod := range due {
		sandbox := sandboxes[pod.Sandbox]
		if why := whySpared(sandbox, r.skip); why != "" {
			r.spared[pod.Sandbox] = true
			r.Notify(eventlog.Noted, pod, fmt.Sprintf("%s is not repaired, as it has %s", pod.FullName(), why))
			continue
		}
		// The pods ahead of this one may have taken the room.
		if sandbox.IsRunning() && r.hasRoomFor(pod) {
			p := r.add(pod)
			r.start(ctx, runtime, p, firstTry)
		}
	}
	return nil
}

// isDue reports whether a pod that was cut off at the time of a report may be stopped now.
func (r *Repairer) isDue(pod doctor.Pod, at time.Time) bool {
	if at.Sub(pod.Read.MissingSince) < confirmAfter {
		return false
	}
	if last := r.pauses[pod.FullName()]; time.Since(last.from) < last.length {
		return false
	}
	if r.spared[pod.Sandbox] || r.isUnderWay(pod) {
		return false
	}
	return r.hasRoomFor(pod)
}

// isUnderWay reports whether this sandbox is being repaired, or another one of the pod has yet to be stopped.
func (r *Repairer) isUnderWay(pod doctor.Pod) bool {
	for _, p := range r.inFlight {
		if p.Pod.Sandbox == pod.Sandbox {
			return true
		}
		if p.isOf(pod) && !p.Stopped {
			return true
		}
	}
	return false
}

// earlierRepairOf returns the index of the repair of a pod whose new sandbox is cut off too, or -1.
// Stopping it again harms no further pod, so the new repair replaces the earlier one.
func (r *Repairer) earlierRepairOf(pod doctor.Pod) int {
	return slices.IndexFunc(r.inFlight, func(p *repair) bool { return p.Stopped && p.isOf(pod) })
}

func (r *Repairer) hasRoomFor(pod doctor.Pod) bool {
	return len(r.inFlight) < doctor.MaxUnverified || r.earlierRepairOf(pod) >= 0
}

// add puts a new repair in flight, and returns it.
func (r *Repairer) add(pod doctor.Pod) *repair {
	p := &repair{Repair: survey.Repair{Pod: pod.Read, Reason: pod.Reason}}
	i := r.earlierRepairOf(pod)
	if i < 0 {
		r.inFlight = append(r.inFlight, p)
		return p
	}
	// The time-out still counts from the pod's first stop, since it has had no network since.
	p.Ended = r.inFlight[i].Ended
	r.inFlight[i] = p
	return p
}
