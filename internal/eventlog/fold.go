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
	// RetryGap is the longest that kubelet takes to try a pod again. After a longer pause, the pod had started.
	RetryGap = 20 * time.Second
	// maxPods is how many pods keep lines of their own in one run. That is as many as a node runs.
	maxPods = 250
	// OtherPods stands for the rest.
	OtherPods = "other pods"
)

// run is the lines of one kind that have followed each other.
type run struct {
	last  Event
	lines map[string]int // by pod, the index of its latest
}

// Fold replaces the repeats of one pod's message by the last of them, with a count.
func Fold(events []Event) []Event {
	events, runs := slices.Clone(events), map[string]*run{}
	isFolded := make([]bool, len(events))
	for i := range events {
		e := &events[i]
		isStateChange := e.Verb == Watch && e.Msg != Warning
		if isStateChange || e.Msg == Reconciled || e.Msg == Ready || e.Msg == "" {
			continue
		}
		kind := kindOf(*e)
		if r := runs[kind]; r == nil || e.Began().Sub(r.last.Time) > Gap || !SameBoot(e.Boot, r.last.Boot) {
			runs[kind] = &run{lines: map[string]int{}}
		}
		r := runs[kind]
		isHold := e.Msg == TimedOut || e.Msg == EndedForReload
		if _, isKnown := r.lines[e.Pod]; !isKnown && len(r.lines) >= maxPods {
			e.Pod = OtherPods
		}
		if j, ok := r.lines[e.Pod]; ok && (!isHold || e.Began().Sub(events[j].Time) <= RetryGap) {
			isFolded[j], e.Since = true, cmp.Or(events[j].Since, events[j].Time)
			e.Repeats += events[j].Count()
		}
		r.last, r.lines[e.Pod] = *e, i
	}
	kept := events[:0]
	for i, e := range events {
		if !isFolded[i] {
			kept = append(kept, e)
		}
	}
	return kept
}

func kindOf(e Event) string {
	return fmt.Sprintln(text.WithoutNumbers(e.Seen), e.Msg, e.Verb, e.Check, e.Reason, e.Network)
}

// compact returns as much of the end of a log as fits the limit. Its newest lines stay as they
// are, for the watcher to follow.
func compact(log []byte, limit int) []byte {
	newest := lastLines(log, limit/16)
	var folded []byte
	for _, e := range Fold(Parse(log[:len(log)-len(newest)])) {
		folded = append(folded, e.Line()...)
	}
	return lastLines(append(folded, newest...), limit)
}

func lastLines(log []byte, limit int) []byte {
	if len(log) <= limit {
		return log
	}
	_, whole, _ := bytes.Cut(log[len(log)-limit-1:], []byte("\n"))
	return whole
}
