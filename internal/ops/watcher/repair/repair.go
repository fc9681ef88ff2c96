// Package repair restarts the pods that a report names as cut off: which, in what order, and when to stop.
//
// Stopping a pod is the harshest thing that hnsgate does. So the runtime and both of HNS's APIs
// are asked again first, and repair goes on only while it is seen to help:
//
//  1. At most three repairs are in flight.
//  2. A repair is verified, and ends, once the pod's new sandbox has its endpoint.
//  3. One that has timed out ends if the pod has been deleted, or if any other new sandbox has got
//     an endpoint. A pod that has failed for good, as a Job's does, gets no new sandbox.
package repair

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

const (
	// A pod is stopped only once it has been cut off for this long.
	confirmAfter = 10 * time.Second
	// The pause before a pod is restarted again doubles, from the first to the longest.
	firstPause   = 30 * time.Second
	longestPause = 30 * time.Minute
	// After this long without a repair, a pod's pause is forgotten.
	forgetAfter = time.Hour
	// retryPause is the pause after a stop that has failed. kubelet makes no new sandbox until one succeeds.
	retryPause = 15 * time.Second
	// deletedAfter is how long the runtime must have had no sandbox of a pod, for that to count as deleted.
	deletedAfter = 30 * time.Second
)

// Counts says how many tries to stop a sandbox have succeeded, and how many have failed.
type Counts struct{ Stopped, Failed int }

// Repairer acts on one report after another. Set its exported fields, and call Run.
type Repairer struct {
	Machine survey.Machine
	// FindRuntime returns the crictl with which to stop pods.
	FindRuntime func() (containerd.Crictl, error)
	// Settings returns whether repair is on now, and the labels, as KEY or KEY=VALUE, of pods that are never stopped.
	Settings func() (isOn bool, skip []string)
	// Notify reports a line about a pod. msg is one of the log's messages.
	Notify func(msg string, about doctor.Pod, line string)
	// Count is given the totals whenever they change.
	Count func(Counts)
	// Save keeps the state for doctor, and for the next watcher.
	Save func(survey.Repairs)

	// isOn and skip are the settings as they were at the last report.
	isOn bool
	skip []string
	// obstacle says why the runtime could not be asked at the last report.
	obstacle string

	inFlight []*repair
	// pauses is keyed by a pod's name, which outlasts its sandboxes.
	pauses map[string]pause
	// spared has the sandboxes that have been reported as never to be stopped.
	spared map[string]bool
	// working has the sandboxes that had an endpoint in the last report. It is nil before the first.
	working map[string]bool
	counts  Counts

	rechecker *survey.Rechecker
	// ended carries the outcome of each stop from its goroutine to Run.
	ended chan outcome
}

// A repair lasts from the decision to stop a sandbox until that is seen to have helped, or is given up.
type repair struct {
	survey.Repair
	// isStopping is true while a goroutine stops the sandbox.
	isStopping bool
	// retryAt is when a stop that has failed is tried again.
	retryAt time.Time
	// sawNetwork is true if any new sandbox has got an endpoint since the stop.
	sawNetwork bool
	// deletedSince is when the runtime was first seen to have no sandbox of the pod.
	deletedSince time.Time
}

func (p *repair) pod() doctor.Pod { return doctor.PodOf(p.Pod, p.Reason) }

// isOf reports whether this is a repair of that pod, in any of its sandboxes.
func (p *repair) isOf(pod doctor.Pod) bool { return p.pod().FullName() == pod.FullName() }

// A pause keeps a pod from being restarted again at once.
type pause struct {
	from   time.Time
	length time.Duration
}

// Run returns when ctx ends. It resumes the repairs that an earlier watcher of this boot left in flight.
func (r *Repairer) Run(ctx context.Context, left []survey.Repair, reports <-chan doctor.Report) {
	r.pauses = map[string]pause{}
	r.spared = map[string]bool{}
	r.ended = make(chan outcome, doctor.MaxUnverified)
	r.rechecker = survey.NewRechecker(r.Machine, queryTimeout)
	for _, earlier := range left[:min(len(left), doctor.MaxUnverified)] {
		r.inFlight = append(r.inFlight, &repair{Repair: earlier})
	}
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-r.ended:
			r.conclude(o)
		case report := <-reports:
			r.round(ctx, report)
		}
		r.save()
	}
}

// round acts on one report.
func (r *Repairer) round(ctx context.Context, report doctor.Report) {
	r.readSettings()
	r.verify(report)

	r.obstacle = ""
	if !r.isOn {
		return
	}
	err := r.act(ctx, report)
	if err != nil && ctx.Err() == nil {
		r.obstacle = err.Error()
	}
}

func (r *Repairer) readSettings() {
	isOn, skip := r.Settings()
	if !slices.Equal(skip, r.skip) {
		// A pod that was spared for a label may no longer be.
		clear(r.spared)
	}
	r.isOn = isOn
	r.skip = skip
}

// act follows up the repairs in flight, and starts new ones. Its error says why the runtime could not be asked.
func (r *Repairer) act(ctx context.Context, report doctor.Report) error {
	// This comes first, so that a missing crictl is reported also on a node that is not ready.
	runtime, err := r.FindRuntime()
	if err != nil {
		return err
	}
	if !report.MayRepair {
		return nil
	}
	r.retryFailedStops(ctx, runtime)
	if err := r.findDeletedPods(ctx, runtime); err != nil {
		return err
	}
	maps.DeleteFunc(r.pauses, func(_ string, p pause) bool { return time.Since(p.from) > forgetAfter })
	return r.startDueRepairs(ctx, runtime, report)
}

func (r *Repairer) save() {
	state := survey.Repairs{IsOn: r.isOn, Obstacle: r.obstacle}
	for _, p := range r.inFlight {
		state.Unverified = append(state.Unverified, p.Repair)
	}
	r.Save(state)
}
