package watcher

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const relayInterval = time.Second

// relay passes on what the plugin's calls write to the log, and keeps the metrics file.
type relay struct {
	*Watcher
	tail   *tail
	totals totals
	// printed says when each kind of line last came for a pod.
	printed map[string]time.Time

	metricsFile string
	// reportedAt is the time of the report that the metrics file has.
	reportedAt time.Time
	problem    problem
}

func newRelay(w *Watcher) *relay {
	return &relay{
		Watcher: w,
		tail:    newTail(w.logFile.get()),
		totals:  totals{waits: map[string]int{}},
		printed: map[string]time.Time{},
	}
}

// pass relays the new lines of the log, and updates the metrics. It returns the time until the next pass.
func (r *relay) pass(context.Context) time.Duration {
	if path := r.logFile.get(); path != r.tail.Path {
		r.tail = newTail(path)
	}
	events := r.tail.Next()
	for _, e := range events {
		r.show(e)
		r.totals.add(e)
	}
	if path := r.settings.get().MetricsFile; path != r.metricsFile {
		r.moveMetrics(path)
	}
	r.updateMetrics(len(events) > 0)
	return relayInterval
}

// moveMetrics removes the metrics file, and has the next one written at path.
func (r *relay) moveMetrics(path string) {
	removal := install.Plan{Steps: install.MetricsRemoval(r.metricsFile)}
	// The error can be dropped, since install makes the same removal and reports it.
	_ = removal.Apply(func(install.Step) {})
	// A watcher that was killed may have left a temporary file.
	files.RemoveTemporary(path)
	r.metricsFile = path
	r.reportedAt = time.Time{}
}

// updateMetrics writes the metrics file if the report or the totals are new.
func (r *relay) updateMetrics(haveTotalsChanged bool) {
	report := r.lastReport.get()
	if r.metricsFile == "" || report.At.IsZero() {
		return
	}
	if report.At.Equal(r.reportedAt) && !haveTotalsChanged {
		return
	}
	// This is set after a failure too, so that the next try comes with the next look.
	r.reportedAt = report.At
	err := CheckMetricsFile(r.metricsFile, r.runtime.get())
	if err == nil {
		err = r.totals.writeMetrics(r.metricsFile, report, r.repairs.get())
	}
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", r.metricsFile, err)
	}
	r.problem.update(r.Watcher, err)
}

// show prints an event, unless it only says again what an earlier try of the same pod did.
func (r *relay) show(e eventlog.Event) {
	line := describe(e)
	if line == "" {
		return
	}
	maps.DeleteFunc(r.printed, func(_ string, at time.Time) bool { return time.Since(at) > eventlog.Gap })
	kind := kindOf(e)
	_, isRepeat := r.printed[kind]
	r.printed[kind] = time.Now()
	if isRepeat && e.Msg != eventlog.Reconciled {
		return
	}
	r.print(r.Stdout, e.Time, line)
}

// kindOf returns a text that is the same for the lines in which one pod repeats itself.
func kindOf(e eventlog.Event) string {
	kind := fmt.Sprint(cmp.Or(e.Pod, e.Container), e.Verb, e.Check, text.WithoutNumbers(e.Seen))
	switch e.Msg {
	case eventlog.Waiting, eventlog.TimedOut, eventlog.EndedForReload:
		// These all say that the pod is held.
		return kind
	}
	return kind + e.Msg
}

// Follow prints what the service has logged in this boot, and what it goes on to log, until ctx ends.
func Follow(ctx context.Context, m survey.Machine, logPath func() string, out io.Writer) {
	r := newRelay(&Watcher{Stdout: out})
	since := m.Clock().BootedThen
	for ctx.Err() == nil {
		if path := logPath(); path != r.tail.Path {
			r.tail = &tail{Path: path}
		}
		for _, e := range r.tail.Next() {
			if e.Time.Before(since) {
				continue
			}
			if e.Verb == eventlog.Watch {
				r.print(out, e.Time, e.Seen)
			} else {
				r.show(e)
			}
		}
		// Every later line is new, even if the clock is set back.
		since = time.Time{}
		answer.Sleep(ctx, relayInterval)
	}
}

// describe returns an event as a line for an operator.
// It returns "" for one that is not worth printing: the watcher's own, or STATUS repeating itself.
func describe(e eventlog.Event) string {
	if e.Msg == eventlog.Reconciled && e.Verb != eventlog.Watch {
		return fmt.Sprintf("done by %s: %s", e.Verb, e.Seen)
	}
	isOfPod := e.Verb == "ADD" || e.Verb == "DEL"
	if !isOfPod || e.Msg == eventlog.Debug {
		return ""
	}
	pod := "pod " + cmp.Or(e.Pod, e.Container)
	waited := text.Round(time.Duration(e.WaitedMs) * time.Millisecond)
	cause := strings.TrimPrefix(string(e.Check)+": "+e.Seen, ": ")
	switch e.Msg {
	case eventlog.Waiting:
		return fmt.Sprintf("%s is held: %s", pod, cause)
	case eventlog.Ready:
		return fmt.Sprintf("%s starts after being held for %s; the last check to fail was %s", pod, waited, e.Check)
	case eventlog.TimedOut, eventlog.EndedForReload:
		return fmt.Sprintf("%s was held for %s, and kubelet will try again: %s", pod, waited, cause)
	case eventlog.Delegated:
		if e.IsSilence() {
			return fmt.Sprintf("%s starts although a check is unknown: %s", pod, cause)
		}
		return fmt.Sprintf("%s would have been held: %s", pod, cause)
	case eventlog.Succeeded:
		return pod + " has got its network, after the real plugin had failed"
	case eventlog.Failed:
		return fmt.Sprintf("%s failed in %s: %s", pod, e.Verb, cause)
	}
	return fmt.Sprintf("%s: %s: %s", pod, e.Msg, cause)
}
