package eventlog

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// Gap is the quiet that ends a run of lines. kubelet tries a pod again far sooner.
	Gap = 2 * time.Minute
	// RetryGap is the longest that kubelet takes to try a pod again, unless the DEL in between is slow.
	RetryGap = 20 * time.Second
	// maxPods is how many pods keep lines of their own in one run. That is as many as a node runs.
	maxPods = 250
	// OtherPods is the name that stands for all pods beyond those.
	OtherPods = "other pods"
)

// run is the lines of one kind that have followed each other.
type run struct {
	last Event
	// latestOf has the index of each pod's latest line.
	latestOf map[string]int
}

// isContinuedBy reports whether e, which is of the run's kind, comes soon enough to belong to it.
func (r *run) isContinuedBy(e Event) bool {
	return e.Began().Sub(r.last.Time) <= Gap && SameBoot(e.Boot, r.last.Boot)
}

// Fold returns the events with the repeats of one pod's message replaced by the last of them, which gets a count.
func Fold(events []Event) []Event {
	events = slices.Clone(events)
	runs := map[string]*run{}
	isFolded := make([]bool, len(events))
	for i, e := range events {
		if !mayFold(e) {
			continue
		}
		kind := fmt.Sprintln(text.WithoutNumbers(e.Seen), e.Msg, e.Verb, e.Check, e.Reason, e.Network)
		r := runs[kind]
		if r == nil || !r.isContinuedBy(e) {
			r = &run{latestOf: map[string]int{}}
			runs[kind] = r
		}
		if _, hasLine := r.latestOf[e.Pod]; !hasLine && len(r.latestOf) >= maxPods {
			e.Pod = OtherPods
		}
		previous, hasPrevious := r.latestOf[e.Pod]
		if hasPrevious && mayStandFor(e, events[previous]) {
			isFolded[previous] = true
			e.Since = cmp.Or(events[previous].Since, events[previous].Time)
			e.Repeats += events[previous].Count()
		}
		events[i] = e
		r.last = e
		r.latestOf[e.Pod] = i
	}
	var kept []Event
	for i, e := range events {
		if !isFolded[i] {
			kept = append(kept, e)
		}
	}
	return kept
}

// mayFold reports whether e can be a mere repeat. A line that reports a change cannot.
func mayFold(e Event) bool {
	if e.Verb == Watch {
		return e.Msg == Warning
	}
	return e.Msg != Reconciled && e.Msg != Ready && e.Msg != ""
}

// mayStandFor reports whether e may replace the pod's previous line of its kind.
// A long pause between two held tries stays in the log, since the pod may have run in it.
func mayStandFor(e, previous Event) bool {
	return !e.IsRefusal() || e.Began().Sub(previous.Time) <= RetryGap
}

// compact returns as much of the end of a log as fits the limit. Its newest lines stay as they
// are, for the watcher to follow.
func compact(log []byte, limit int) []byte {
	newest := lastLines(log, limit/16)
	older := log[:len(log)-len(newest)]
	var folded []byte
	for _, e := range Fold(Parse(older)) {
		folded = append(folded, e.Line()...)
	}
	return lastLines(append(folded, newest...), limit)
}

// lastLines returns the whole lines at the end of a log that fit in limit bytes.
func lastLines(log []byte, limit int) []byte {
	if len(log) <= limit {
		return log
	}
	_, whole, _ := bytes.Cut(log[len(log)-limit-1:], []byte("\n"))
	return whole
}
