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
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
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
	// retryPause is the one after a stop that has failed. kubelet makes no new sandbox until one succeeds.
	retryPause = 15 * time.Second
	// deletedAfter is how long the runtime must have had no sandbox of a pod, for that to count as deleted.
	deletedAfter = 30 * time.Second
)

// Counts are of the tries to stop a sandbox.
type Counts struct{ Stopped, Failed int }

// Repairer acts on one report after another. Set its exported fields, and call Run.
type Repairer struct {
	Machine     survey.Machine
	FindRuntime func() (containerd.Crictl, error)
	// Settings says whether repair is on now, and the labels, as KEY or KEY=VALUE, of pods that are never stopped.
	Settings func() (isOn bool, skip []string)
	// Notify is given one of the log's messages, and Count the totals whenever they change.
	Notify func(msg string, about doctor.Pod, line string)
	Count  func(Counts)
	Save   func(survey.Repairs) // for doctor, and for the next watcher

	isOn      bool // as the settings were at the last report
	skip      []string
	rechecker *survey.Rechecker
	inFlight  []*repair
	pauses    map[string]pause // by the pod's name, which outlasts its sandboxes
	spared    map[string]bool  // by sandbox
	working   map[string]bool  // the sandboxes that had an endpoint in the last report
	counts    Counts
	ended     chan outcome
	obstacle  string // why the runtime could not be asked
}

type repair struct {
	survey.Repair
	isStopping   bool
	retryAt      time.Time
	sawNetwork   bool // a new sandbox has got an endpoint since it began
	deletedSince time.Time
}

func (p *repair) pod() doctor.Pod { return doctor.PodOf(p.Pod, p.Reason) }

type pause struct {
	from   time.Time
	length time.Duration
}

// Run returns when ctx ends. It resumes the repairs that an earlier watcher of this boot left in flight.
func (r *Repairer) Run(ctx context.Context, left []survey.Repair, reports <-chan doctor.Report) {
	r.pauses, r.spared, r.ended = map[string]pause{}, map[string]bool{}, make(chan outcome, doctor.MaxUnverified)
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

func (r *Repairer) round(ctx context.Context, report doctor.Report) {
	before := r.skip
	if r.isOn, r.skip = r.Settings(); !slices.Equal(before, r.skip) {
		clear(r.spared)
	}
	r.verify(report)
	if r.obstacle = ""; !r.isOn {
		return
	}
	runtime, err := r.FindRuntime()
	if err == nil && report.MayRepair {
		err = r.act(ctx, runtime, report)
	}
	if err != nil && ctx.Err() == nil {
		r.obstacle = err.Error()
	}
}

func (r *Repairer) save() {
	state := survey.Repairs{IsOn: r.isOn, Obstacle: r.obstacle}
	for _, p := range r.inFlight {
		state.Unverified = append(state.Unverified, p.Repair)
	}
	r.Save(state)
}

// verify ends the repairs that have worked, or that need not be waited for any longer.
func (r *Repairer) verify(report doctor.Report) {
	working, isAnyNew := map[string]bool{}, false
	for _, pod := range report.Working {
		working[pod.Sandbox] = true
		isAnyNew = isAnyNew || r.working != nil && !r.working[pod.Sandbox]
	}
	r.working = working
	r.inFlight = slices.DeleteFunc(r.inFlight, func(p *repair) bool {
		p.sawNetwork = p.sawNetwork || isAnyNew
		isVerified := slices.ContainsFunc(report.Working, func(pod doctor.Pod) bool {
			return pod.FullName() == p.pod().FullName() && pod.Sandbox != p.Pod.Sandbox
		})
		isDeleted := !p.deletedSince.IsZero() && time.Since(p.deletedSince) >= deletedAfter
		othersGetNetworks := p.Stopped && p.sawNetwork
		isGivenUp := r.hasTimedOut(p) && (isDeleted || othersGetNetworks)
		return !p.isStopping && (isVerified || isGivenUp)
	})
}

func (r *Repairer) hasTimedOut(p *repair) bool {
	return doctor.HasTimedOut(p.Repair, r.Machine.Clock().Uptime)
}

// act tries again the stops that have failed, and starts new repairs. Its error is the runtime's.
func (r *Repairer) act(ctx context.Context, runtime containerd.Crictl, report doctor.Report) error {
	for _, p := range r.inFlight {
		if !p.Stopped && !p.isStopping && time.Now().After(p.retryAt) {
			r.start(ctx, runtime, p, true)
		}
	}
	if err := r.findDeletedPods(ctx, runtime); err != nil {
		return err
	}
	maps.DeleteFunc(r.pauses, func(_ string, p pause) bool { return time.Since(p.from) > forgetAfter })
	due := slices.DeleteFunc(slices.Clone(report.CutOff), func(pod doctor.Pod) bool { return !r.isDue(pod, report.At) })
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
		if why := whySpared(sandboxes[pod.Sandbox], r.skip); why != "" {
			r.spared[pod.Sandbox] = true
			r.Notify(eventlog.Noted, pod, fmt.Sprintf("%s is not repaired, as it has %s", pod.FullName(), why))
		} else if sandboxes[pod.Sandbox].IsRunning() && r.hasRoomFor(pod) {
			r.start(ctx, runtime, r.add(pod), false)
		}
	}
	return nil
}

func (r *Repairer) isDue(pod doctor.Pod, at time.Time) bool {
	last := r.pauses[pod.FullName()]
	isUnderWay := slices.ContainsFunc(r.inFlight, func(p *repair) bool {
		return p.Pod.Sandbox == pod.Sandbox || p.pod().FullName() == pod.FullName() && !p.Stopped
	})
	hasLasted := at.Sub(pod.Read.MissingSince) >= confirmAfter
	pauseIsOver := time.Since(last.from) >= last.length
	return hasLasted && pauseIsOver && !isUnderWay && !r.spared[pod.Sandbox] && r.hasRoomFor(pod)
}

// earlierRepairOf returns the index of the repair of a pod whose new sandbox is cut off too, or -1.
// Stopping it again harms no further pod, so the new repair replaces the earlier one.
func (r *Repairer) earlierRepairOf(pod doctor.Pod) int {
	return slices.IndexFunc(r.inFlight, func(p *repair) bool { return p.Stopped && p.pod().FullName() == pod.FullName() })
}

func (r *Repairer) hasRoomFor(pod doctor.Pod) bool {
	return len(r.inFlight) < doctor.MaxUnverified || r.earlierRepairOf(pod) >= 0
}

func (r *Repairer) add(pod doctor.Pod) *repair {
	p := &repair{Repair: survey.Repair{Pod: pod.Read, Reason: pod.Reason}}
	if i := r.earlierRepairOf(pod); i >= 0 {
		p.Ended, r.inFlight[i] = r.inFlight[i].Ended, p
	} else {
		r.inFlight = append(r.inFlight, p)
	}
	return p
}

// findDeletedPods asks about the repairs that have timed out.
func (r *Repairer) findDeletedPods(ctx context.Context, runtime containerd.Crictl) error {
	for _, p := range r.inFlight {
		if !r.hasTimedOut(p) {
			continue
		}
		switch exists, err := runtime.HasPod(ctx, p.Pod.Namespace, p.Pod.Name); {
		case err != nil:
			return err
		case exists:
			p.deletedSince = time.Time{}
		case p.deletedSince.IsZero():
			p.deletedSince = time.Now()
		}
	}
	return nil
}

// annotation is "false" on a pod that is never stopped, and "true" on a Job's pod that may be.
const annotation = "hnsgate/repair"

// whySpared returns what a pod has that keeps it from being stopped, or "".
func whySpared(s containerd.Sandbox, skip []string) string {
	if strings.EqualFold(s.Annotations[annotation], "false") {
		return "the annotation " + annotation
	}
	for _, label := range skip {
		key, wanted, hasValue := strings.Cut(label, "=")
		if value, ok := s.Labels[key]; ok && (!hasValue || value == wanted) {
			return "the label " + label
		}
	}
	if isOfJob(s) && !strings.EqualFold(s.Annotations[annotation], "true") {
		return "a Job, which could fail and lose its work, and not the annotation " + annotation + `: "true"`
	}
	return ""
}

// rank puts kube-system first, which other pods depend on, and the pods of Jobs last, which lose their work.
func rank(s containerd.Sandbox) int {
	switch {
	case isOfJob(s):
		return 2
	case s.Metadata.Namespace == "kube-system":
		return 0
	}
	return 1
}

func isOfJob(s containerd.Sandbox) bool {
	return s.Labels["batch.kubernetes.io/job-name"] != "" || s.Labels["job-name"] != ""
}
