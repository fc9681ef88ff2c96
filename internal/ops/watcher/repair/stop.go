package repair

import (
	"cmp"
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

// outcome is how one try to stop a sandbox ended.
type outcome struct {
	repair  *repair
	isRetry bool
	err     error
}

// start saves the repair before it acts, so that a watcher which is killed meanwhile is followed up.
func (r *Repairer) start(ctx context.Context, runtime containerd.Crictl, p *repair, isRetry bool) {
	p.isStopping = true
	r.save()
	pod := p.Pod
	go func() { r.ended <- outcome{p, isRetry, r.stop(ctx, runtime, pod, isRetry)} }()
}

// stop ends the containers, each with its own grace, and then the sandbox.
func (r *Repairer) stop(ctx context.Context, runtime containerd.Crictl, pod survey.Pod, isRetry bool) error {
	sandbox, err := runtime.Sandbox(ctx, pod.Sandbox)
	_, skip := r.Settings() // they may have changed since this repair began
	spared := whySpared(sandbox, skip)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	case spared != "":
		return fmt.Errorf("%w, as it has %s", errSpared, spared)
	case isRetry && sandbox.ID == "": // kubelet has finished the job
		return nil
	case isRetry && !sandbox.IsRunning(): // only its network is left to tear down
		return runtime.StopSandbox(ctx, pod.Sandbox)
	case !sandbox.IsRunning():
		return errNoNeed
	}
	containers, err := runtime.Containers(ctx, pod.Sandbox)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	}
	if err := r.confirm(ctx, pod); err != nil {
		return err
	}
	confirmed := time.Now()
	var wg sync.WaitGroup
	for _, c := range containers {
		// If this fails, the stop of the sandbox kills it.
		wg.Go(func() { _ = runtime.StopContainer(ctx, c.ID, min(c.Grace(), longestGrace)) })
	}
	wg.Wait()
	if time.Since(confirmed) > freshFor {
		if err := r.confirm(ctx, pod); err != nil {
			return err
		}
	}
	return runtime.StopSandbox(ctx, pod.Sandbox)
}

// confirm returns nil if HNS says now that the pod is cut off, and repair is still on.
func (r *Repairer) confirm(ctx context.Context, pod survey.Pod) error {
	pod, err := r.rechecker.Recheck(ctx, pod)
	switch isOn, _ := r.Settings(); {
	case !isOn:
		return fmt.Errorf("%w, as repair is off", errNoNeed)
	case doctor.WhyCutOff(pod) != "":
		return nil
	case err != nil:
		return fmt.Errorf("%w: %w", errNoAnswers, err)
	}
	return errNoNeed
}

func (r *Repairer) conclude(o outcome) {
	p, pod := o.repair, o.repair.pod()
	p.isStopping, p.retryAt = false, time.Now().Add(retryPause)
	if errors.Is(o.err, errSpared) {
		r.spared[pod.Sandbox] = true
	}
	switch {
	case errors.Is(o.err, errNoNeed), errors.Is(o.err, errSpared), errors.Is(o.err, errNoAnswers) && !o.isRetry:
		r.inFlight = slices.DeleteFunc(r.inFlight, func(other *repair) bool { return other == p })
		r.pauses[pod.FullName()] = pause{time.Now(), max(r.pauses[pod.FullName()].length, retryPause)}
		r.Notify(eventlog.Noted, pod, fmt.Sprintf("the sandbox of %s is left as it is: %v", pod.FullName(), o.err))
		return
	case o.err != nil:
		if p.Failure != o.err.Error() {
			r.Notify(eventlog.Warning, pod,
				fmt.Sprintf("could not repair %s; %v; it is tried again every %s", pod, o.err, retryPause))
		}
		p.Failure = o.err.Error()
		r.counts.Failed++
	default:
		p.Stopped, p.Failure, p.sawNetwork = true, "", false
		r.counts.Stopped++
		r.pauses[pod.FullName()] = pause{time.Now(), min(max(2*r.pauses[pod.FullName()].length, firstPause), longestPause)}
		r.Notify(eventlog.Repaired, pod, fmt.Sprintf("repaired %s; its sandbox is stopped, and kubelet makes a new one", pod))
	}
	p.Ended = cmp.Or(p.Ended, r.Machine.Clock().Uptime)
	r.Count(r.counts)
}
