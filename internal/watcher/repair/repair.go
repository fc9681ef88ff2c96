// Package repair restarts the pods that a report names as cut off: which, in what order, and when to stop.
//
// Stopping a pod is the harshest thing that hnsgate does. So it takes fresh word from the runtime and
// from both of HNS's APIs, and it goes on only while it is seen to help:
//
//  1. A repair takes one of three places.
//  2. It is proven, and frees its place, once the pod's new sandbox has its endpoint.
//  3. One that is overdue frees its place if the pod has been deleted, or another new sandbox has got an
//     endpoint. A pod that has failed for good, as a Job's does, gets no new sandbox.
package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
)

const (
	// A pod is stopped only once two looks this far apart have found it cut off.
	confirmAfter = 10 * time.Second
	// The pause before a pod is restarted again doubles, from the first to the longest.
	firstPause   = 30 * time.Second
	longestPause = 30 * time.Minute
	// A pod that has needed no repair for this long starts afresh.
	forgetAfter = time.Hour
	// retryPause is the one after a stop that has failed. kubelet makes no new sandbox until one succeeds.
	retryPause = 15 * time.Second
	// deletedAfter is how long the runtime must have had no sandbox of a pod, for that to count as deleted.
	deletedAfter = 30 * time.Second
)

// Runtime is [containerd.Crictl].
type Runtime interface {
	Sandboxes(context.Context) (map[string]containerd.Sandbox, error)
	Containers(ctx context.Context, sandbox string) ([]containerd.Container, error)
	StopContainer(ctx context.Context, id string, grace time.Duration) error
	StopSandbox(ctx context.Context, id string) error
}

// Counts are of the tries to stop a sandbox.
type Counts struct{ Stopped, Failed int }

// Repairer acts on one report after another. Set its exported fields, and call Run.
type Repairer struct {
	Machine survey.Machine
	Runtime Runtime
	Skip    []string // labels, as KEY or KEY=VALUE, of pods that are never stopped
	// Notify is given one of the log's messages, and Count the totals whenever they change.
	Notify func(msg string, about doctor.Pod, line string)
	Count  func(Counts)

	rechecker *survey.Rechecker
	places    []*place
	pauses    map[string]pause // by the pod's name, which outlasts its sandboxes
	spared    map[string]bool  // by sandbox
	working   map[string]bool  // the sandboxes that had an endpoint in the last report
	counts    Counts
	ended     chan outcome
	refusal   string // of the runtime, as it was last told
}

// place is a repair that is not proven.
type place struct {
	survey.Repair
	isStopping   bool
	retryAt      time.Time
	sawNetwork   bool // a new sandbox has got an endpoint since it began
	deletedSince time.Time
}

func (p *place) pod() doctor.Pod { return doctor.PodOf(p.Pod, p.Reason) }

type pause struct {
	from   time.Time
	length time.Duration
}

// Run returns when ctx ends. It takes up what an earlier watcher of this boot left unproven.
func (r *Repairer) Run(ctx context.Context, reports <-chan doctor.Report) {
	r.pauses, r.spared, r.ended = map[string]pause{}, map[string]bool{}, make(chan outcome, doctor.MaxUnproven)
	r.rechecker = &survey.Rechecker{Machine: r.Machine, Timeout: queryTimeout}
	left := survey.LoadRepairs(r.Machine)
	for _, repair := range left.Unproven[:min(len(left.Unproven), doctor.MaxUnproven)] {
		r.places = append(r.places, &place{Repair: repair})
	}
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-r.ended:
			r.conclude(o)
		case report := <-reports:
			r.prove(report)
			if report.Ready {
				r.act(ctx, report)
			}
		}
		r.save()
	}
}

func (r *Repairer) save() {
	if len(r.places) == 0 && r.Machine.VolatileText(survey.RepairsName) == "" {
		return
	}
	repairs := survey.Repairs{Updated: r.Machine.Clock().Uptime}
	for _, p := range r.places {
		repairs.Unproven = append(repairs.Unproven, p.Repair)
	}
	text, _ := json.Marshal(repairs)
	if len(r.places) == 0 {
		text = nil
	}
	_ = r.Machine.SetVolatileText(survey.RepairsName, string(text)) // this watcher goes on from what it has in memory
}

// prove frees the places of the repairs that have worked.
func (r *Repairer) prove(report doctor.Report) {
	working, isAnyNew := map[string]bool{}, false
	for _, pod := range report.Working {
		working[pod.Sandbox] = true
		isAnyNew = isAnyNew || r.working != nil && !r.working[pod.Sandbox]
	}
	r.working = working
	r.places = slices.DeleteFunc(r.places, func(p *place) bool {
		p.sawNetwork = p.sawNetwork || isAnyNew
		isReplaced := slices.ContainsFunc(report.Working, func(pod doctor.Pod) bool {
			return pod.FullName() == p.pod().FullName() && pod.Sandbox != p.Pod.Sandbox
		})
		isDeleted := !p.deletedSince.IsZero() && time.Since(p.deletedSince) >= deletedAfter
		return !p.isStopping && (isReplaced || r.isOverdue(p) && (isDeleted || p.Stopped && p.sawNetwork))
	})
}

func (r *Repairer) isOverdue(p *place) bool {
	return doctor.IsOverdue(p.Repair, r.Machine.Clock().Uptime)
}

// act tries again the stops that have failed, and fills the free places.
func (r *Repairer) act(ctx context.Context, report doctor.Report) {
	for _, p := range r.places {
		if !p.Stopped && !p.isStopping && time.Now().After(p.retryAt) {
			r.start(ctx, p, true)
		}
	}
	maps.DeleteFunc(r.pauses, func(_ string, p pause) bool { return time.Since(p.from) > forgetAfter })
	due := slices.DeleteFunc(slices.Clone(report.CutOff), func(pod doctor.Pod) bool { return !r.isDue(pod, report.At) })
	if len(due) == 0 && !slices.ContainsFunc(r.places, r.isOverdue) {
		return
	}
	sandboxes, err := r.Runtime.Sandboxes(ctx)
	if err != nil {
		if err.Error() != r.refusal && ctx.Err() == nil {
			r.Notify(eventlog.Warning, doctor.Pod{}, "repair cannot ask the runtime: "+err.Error())
		}
		r.refusal = err.Error()
		return
	}
	r.refusal = ""
	r.noteDeleted(sandboxes)
	slices.SortStableFunc(due, func(a, b doctor.Pod) int {
		return cmp.Compare(rank(sandboxes[a.Sandbox]), rank(sandboxes[b.Sandbox]))
	})
	for _, pod := range due {
		if why := whySpared(sandboxes[pod.Sandbox], r.Skip); why != "" {
			r.spared[pod.Sandbox] = true
			r.Notify(eventlog.Noted, pod, fmt.Sprintf("%s is not repaired, as it has %s", pod.FullName(), why))
		} else if sandboxes[pod.Sandbox].IsRunning() && r.hasPlaceFor(pod) {
			r.start(ctx, r.placeFor(pod), false)
		}
	}
}

func (r *Repairer) isDue(pod doctor.Pod, at time.Time) bool {
	last := r.pauses[pod.FullName()]
	isUnderWay := slices.ContainsFunc(r.places, func(p *place) bool {
		return p.Pod.Sandbox == pod.Sandbox || p.pod().FullName() == pod.FullName() && !p.Stopped
	})
	return at.Sub(pod.Read.MissingSince) >= confirmAfter && time.Since(last.from) >= last.length &&
		!isUnderWay && !r.spared[pod.Sandbox] && r.hasPlaceFor(pod)
}

// ownPlace is that of a pod whose new sandbox is cut off too, or -1. Stopping that harms no further pod.
func (r *Repairer) ownPlace(pod doctor.Pod) int {
	return slices.IndexFunc(r.places, func(p *place) bool { return p.Stopped && p.pod().FullName() == pod.FullName() })
}

func (r *Repairer) hasPlaceFor(pod doctor.Pod) bool {
	return len(r.places) < doctor.MaxUnproven || r.ownPlace(pod) >= 0
}

func (r *Repairer) placeFor(pod doctor.Pod) *place {
	p := &place{Repair: survey.Repair{Pod: pod.Read, Reason: pod.Reason}}
	if i := r.ownPlace(pod); i >= 0 {
		p.Ended, r.places[i] = r.places[i].Ended, p
	} else {
		r.places = append(r.places, p)
	}
	return p
}

func (r *Repairer) noteDeleted(sandboxes map[string]containerd.Sandbox) {
	for _, p := range r.places {
		p.deletedSince = cmp.Or(p.deletedSince, time.Now())
		for _, s := range sandboxes {
			if s.ID == p.Pod.Sandbox || s.Metadata.Name == p.Pod.Name && s.Metadata.Namespace == p.Pod.Namespace {
				p.deletedSince = time.Time{}
			}
		}
	}
}
