package watcher

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const relayInterval = time.Second

// relay passes on what the plugin's calls write to the log, and keeps the metrics file.
type relay struct {
	*Watcher
	tail    *eventlog.Tail
	totals  totals
	printed map[string]time.Time // when each kind of line last came for a pod
	written string
	problem problem
}

func newRelay(w *Watcher) *relay {
	return &relay{
		Watcher: w, tail: eventlog.NewTail(w.logFile.get()), totals: totals{waits: map[string]int{}},
		printed: map[string]time.Time{},
	}
}

// isRepeat reports whether a line says again what an earlier try of the same pod did.
func (r *relay) isRepeat(e eventlog.Event) bool {
	maps.DeleteFunc(r.printed, func(_ string, at time.Time) bool { return time.Since(at) > eventlog.Gap })
	kind := fmt.Sprint(cmp.Or(e.Pod, e.Container), e.Verb, e.Check, text.WithoutNumbers(e.Seen))
	isHeld := e.Msg == eventlog.Waiting || e.Msg == eventlog.TimedOut || e.Msg == eventlog.EndedForReload
	if !isHeld {
		kind += e.Msg
	}
	_, isRepeat := r.printed[kind]
	r.printed[kind] = time.Now()
	return isRepeat && e.Msg != eventlog.Reconciled
}

func (r *relay) pass(context.Context) {
	if path := r.logFile.get(); path != r.tail.Path {
		r.tail = eventlog.NewTail(path)
	}
	for _, e := range r.tail.Next() {
		if line := describe(e); line != "" && !r.isRepeat(e) {
			r.print(r.Stdout, e.Time, line)
		}
		r.totals.add(e)
	}

	report := r.lastReport.get()
	if r.MetricsFile == "" || report.At.IsZero() {
		return
	}
	metrics := r.totals.metrics(report, r.repairs.get())
	if metrics == r.written {
		return
	}
	isFirst := r.written == ""
	r.written = metrics // after a failure too: the next look brings the next try
	err := files.InFolder(filepath.Dir(r.MetricsFile), func() error {
		if isFirst { // the last watcher may have been killed while it wrote
			files.RemoveTemporary(r.MetricsFile)
		}
		return files.Replace(r.MetricsFile, []byte(metrics), 0o644)
	})
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", r.MetricsFile, err)
	}
	r.problem.update(r.Watcher, err)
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
