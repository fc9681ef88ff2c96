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
	tail    *tail
	totals  totals
	printed map[string]time.Time // when each kind of line last came for a pod
	written time.Time            // of the report that the metrics file has
	path    string               // of that file
	problem problem
}

func newRelay(w *Watcher) *relay {
	return &relay{
		Watcher: w, tail: newTail(w.logFile.get()), totals: totals{waits: map[string]int{}},
		printed: map[string]time.Time{},
	}
}

// isRepeat reports whether a line says again what an earlier try of the same pod did.
func (r *relay) isRepeat(e eventlog.Event) bool {
	maps.DeleteFunc(r.printed, func(_ string, at time.Time) bool { return time.Since(at) > eventlog.Gap })
	kind := fmt.Sprint(cmp.Or(e.Pod, e.Container), e.Verb, e.Check, text.WithoutNumbers(e.Seen))
	if isHeld := e.Msg == eventlog.Waiting || e.Msg == eventlog.TimedOut || e.Msg == eventlog.EndedForReload; !isHeld {
		kind += e.Msg
	}
	_, isRepeat := r.printed[kind]
	r.printed[kind] = time.Now()
	return isRepeat && e.Msg != eventlog.Reconciled
}

func (r *relay) pass(context.Context) time.Duration {
	if path := r.logFile.get(); path != r.tail.Path {
		r.tail = newTail(path)
	}
	events := r.tail.Next()
	for _, e := range events {
		r.show(e)
		r.totals.add(e)
	}
	if path := r.settings.get().MetricsFile; path != r.path {
		_ = install.Plan{Steps: install.MetricsRemoval(r.path)}.Apply(func(install.Step) {}) // install has tried too
		files.RemoveTemporary(path)                                                          // of a watcher that was killed
		r.path, r.written = path, time.Time{}
	}
	report := r.lastReport.get()
	if r.path != "" && !report.At.IsZero() && (!report.At.Equal(r.written) || events != nil) {
		r.written = report.At // after a failure too: the next look brings the next try
		err := CheckMetricsFile(r.path, r.runtime.get())
		if err == nil {
			err = r.totals.writeMetrics(r.path, report, r.repairs.get())
		}
		if err != nil {
			err = fmt.Errorf("cannot write %s: %w", r.path, err)
		}
		r.problem.update(r.Watcher, err)
	}
	return relayInterval
}

func (r *relay) show(e eventlog.Event) {
	if line := describe(e); line != "" && !r.isRepeat(e) {
		r.print(r.Stdout, e.Time, line)
	}
}

// Follow prints what the service has logged in this boot, and what it goes on to log, until ctx ends.
func Follow(ctx context.Context, m survey.Machine, logPath func() string, out io.Writer) {
	r, since := newRelay(&Watcher{Stdout: out}), m.Clock().BootedThen
	for ; ctx.Err() == nil; since = (time.Time{}) {
		if path := logPath(); path != r.tail.Path {
			r.tail = &tail{Path: path}
		}
		for _, e := range r.tail.Next() {
			if isNew := !e.Time.Before(since); isNew && e.Verb == eventlog.Watch {
				r.print(out, e.Time, e.Seen)
			} else if isNew {
				r.show(e)
			}
		}
		answer.Sleep(ctx, relayInterval)
	}
}

// describe returns "" for a line that is not worth printing: the watcher's own, or STATUS repeating itself.
func describe(e eventlog.Event) string {
	if e.Msg == eventlog.Reconciled && e.Verb != eventlog.Watch {
		return fmt.Sprintf("done by %s: %s", e.Verb, e.Seen)
	} else if e.Verb != "ADD" && e.Verb != "DEL" || e.Msg == eventlog.Debug {
		return ""
	}
	pod, waited := "pod "+cmp.Or(e.Pod, e.Container), text.Round(time.Duration(e.WaitedMs)*time.Millisecond)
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
