package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

const (
	// longestGrace keeps a pod with an hour's grace from delaying other repairs that long.
	longestGrace = time.Minute
	// freshFor is how long an answer of HNS is good for a stop.
	freshFor     = 2 * time.Second
	queryTimeout = 8 * time.Second
)

var (
	errNoNeed    = errors.New("no repair is due")
	errSpared    = errors.New("the pod is not repaired")
	errNoAnswers = errors.New("it is unknown whether the pod needs repair")
)

// try tells the first stop of a sandbox from a later one, which may find part of the work done.
type try int

const (
	firstTry try = iota
	retry
)

// outcome is how one try to stop a sandbox ended.
type outcome struct {
	repair *repair
	try    try
	err    error
}

// start stops a sandbox in the background. It saves the repair first, so that
// if this watcher is killed meanwhile, the next one finishes the job.
func (r *Repairer) start(ctx context.Context, runtime containerd.Crictl, p *repair, which try) {
	p.isStopping = true
	r.save()
	pod := p.Pod // The goroutine gets a copy, since p belongs to Run.
	go func() {
		err := r.stop(ctx, runtime, pod, which)
		r.ended <- outcome{repair: p, try: which, err: err}
	}()
}

// stop asks the runtime what is left to do for a sandbox, and does that.
func (r *Repairer) stop(ctx context.Context, runtime containerd.Crictl, pod survey.Pod, which try) error {
	sandbox, err := runtime.Sandbox(ctx, pod.Sandbox)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	}
	// The settings may have changed since this repair began.
	_, skip := r.Settings()
	if why := whySpared(sandbox, skip); why != "" {
		return fmt.Errorf("%w, as it has %s", errSpared, why)
	}

	switch {
	case which == retry && sandbox.ID == "":
		// kubelet has finished the job.
		return nil
	case sandbox.IsRunning():
		return r.stopRunning(ctx, runtime, pod)
	case which == retry:
		// Only its network is left to tear down.
		return runtime.StopSandbox(ctx, pod.Sandbox)
	}
	return errNoNeed
}

// stopRunning ends the containers, each with its own grace, and then the sandbox.
// Each step follows a fresh answer of HNS.
func (r *Repairer) stopRunning(ctx context.Context, runtime containerd.Crictl, pod survey.Pod) error {
	containers, err := runtime.Containers(ctx, pod.Sandbox)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	}
	if err := r.confirm(ctx, pod); err != nil {
		return err
	}
	confirmedAt := time.Now()

	var wg sync.WaitGroup
	for _, c := range containers {
		wg.Go(func() {
			// If this fails, the stop of the sandbox kills the container.
			_ = runtime.StopContainer(ctx, c.ID, min(c.Grace(), longestGrace))
		})
	}
	wg.Wait()

	if time.Since(confirmedAt) > freshFor {
		if err := r.confirm(ctx, pod); err != nil {
			return err
		}
	}
	return runtime.StopSandbox(ctx, pod.Sandbox)
}

// confirm returns nil if HNS says now that the pod is cut off, and repair is still on.
func (r *Repairer) confirm(ctx context.Context, pod survey.Pod) error {
	pod, err := r.rechecker.Recheck(ctx, pod)
	isOn, _ := r.Settings()
	switch {
	case !isOn:
		return fmt.Errorf("%w, as repair is off", errNoNeed)
	case doctor.WhyCutOff(pod) != "":
		return nil
	case err != nil:
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	}
	return errNoNeed
}

// conclude records and reports how a stop has ended. A stop or a failure is saved first, so that
// doctor and the next watcher know of it if this one is killed.
func (r *Repairer) conclude(o outcome) {
	p := o.repair
	p.isStopping = false
	p.retryAt = time.Now().Add(retryPause)
	switch {
	case o.err == nil:
		r.noteStopped(p)
	case errors.Is(o.err, errSpared):
		r.spared[p.Pod.Sandbox] = true
		r.drop(p, o.err)
	case errors.Is(o.err, errNoNeed):
		r.drop(p, o.err)
	case errors.Is(o.err, errNoAnswers) && o.try == firstTry:
		// After a retry the pod may be half stopped, so that repair stays in flight.
		r.drop(p, o.err)
	default:
		r.noteFailure(p, o.err)
	}
}

// drop ends a repair that has not stopped its sandbox.
func (r *Repairer) drop(p *repair, why error) {
	pod := p.pod()
	name := pod.FullName()
	r.inFlight = slices.DeleteFunc(r.inFlight, func(other *repair) bool { return other == p })
	r.pauses[name] = pause{from: time.Now(), length: max(r.pauses[name].length, retryPause)}
	r.Notify(eventlog.Noted, pod, fmt.Sprintf("the sandbox of %s is left as it is: %v", name, why))
}

func (r *Repairer) noteStopped(p *repair) {
	pod := p.pod()
	name := pod.FullName()
	p.Stopped = true
	p.Failure = ""
	p.sawNetwork = false
	doubled := max(2*r.pauses[name].length, firstPause)
	r.pauses[name] = pause{from: time.Now(), length: min(doubled, longestPause)}
	r.startTimeout(p)
	r.save()
	r.Notify(eventlog.Repaired, pod, fmt.Sprintf("repaired %s; its sandbox is stopped, and kubelet makes a new one", pod))
	r.counts.Stopped++
	r.Count(r.counts)
}

func (r *Repairer) noteFailure(p *repair, err error) {
	isNew := p.Failure != err.Error()
	p.Failure = err.Error()
	r.startTimeout(p)
	r.save()
	if isNew {
		pod := p.pod()
		r.Notify(eventlog.Warning, pod,
			fmt.Sprintf("could not repair %s; %v; it is tried again every %s", pod, err, retryPause))
	}
	r.counts.Failed++
	r.Count(r.counts)
}

// startTimeout notes when the first try ended, from which the repair times out.
func (r *Repairer) startTimeout(p *repair) {
	if p.Ended == 0 {
		p.Ended = r.Machine.Clock().Uptime
	}
}
