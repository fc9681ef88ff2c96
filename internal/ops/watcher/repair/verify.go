package repair

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
)

// verify ends the repairs that have worked, or that need not be waited for any longer.
func (r *Repairer) verify(report doctor.Report) {
	if r.hasNewSandbox(report) {
		for _, p := range r.inFlight {
			p.sawNetwork = true
		}
	}
	r.working = map[string]bool{}
	for _, pod := range report.Working {
		r.working[pod.Sandbox] = true
	}
	r.inFlight = slices.DeleteFunc(r.inFlight, func(p *repair) bool { return r.isOver(p, report) })
}

// hasNewSandbox reports whether a sandbox has got its endpoint since the last report.
func (r *Repairer) hasNewSandbox(report doctor.Report) bool {
	if r.working == nil {
		return false
	}
	return slices.ContainsFunc(report.Working, func(pod doctor.Pod) bool { return !r.working[pod.Sandbox] })
}

// isOver applies the rules in the package's comment.
func (r *Repairer) isOver(p *repair, report doctor.Report) bool {
	if p.isStopping {
		return false
	}
	for _, pod := range report.Working {
		if p.isOf(pod) && pod.Sandbox != p.Pod.Sandbox {
			return true
		}
	}
	if !r.hasTimedOut(p) {
		return false
	}
	isDeleted := !p.deletedSince.IsZero() && time.Since(p.deletedSince) >= deletedAfter
	othersGetNetworks := p.Stopped && p.sawNetwork
	return isDeleted || othersGetNetworks
}

func (r *Repairer) hasTimedOut(p *repair) bool {
	return doctor.HasTimedOut(p.Repair, r.Machine.Clock().Uptime)
}

// findDeletedPods asks the runtime whether the pods still exist whose repairs have timed out.
func (r *Repairer) findDeletedPods(ctx context.Context, runtime containerd.Crictl) error {
	for _, p := range r.inFlight {
		if !r.hasTimedOut(p) {
			continue
		}
		exists, err := runtime.HasPod(ctx, p.Pod.Namespace, p.Pod.Name)
		if err != nil {
			return err
		}
		if exists {
			p.deletedSince = time.Time{}
		} else if p.deletedSince.IsZero() {
			p.deletedSince = time.Now()
		}
	}
	return nil
}
