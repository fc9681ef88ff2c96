package watcher

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const reportInterval = time.Second

// reporter passes on what the plugin's calls write to the log, and keeps the metrics file.
type reporter struct {
	*Watcher
	tail    *eventlog.Tail
	totals  totals
	written string
	problem problem
}

func newReporter(w *Watcher) *reporter {
	return &reporter{Watcher: w, tail: eventlog.NewTail(w.logFile.get()), totals: totals{waits: map[string]int{}}}
}

func (r *reporter) pass(context.Context) {
	if path := r.logFile.get(); path != r.tail.Path {
		r.tail = eventlog.NewTail(path)
	}
	for _, e := range r.tail.Next() {
		if line := describe(e); line != "" {
			r.print(r.Stdout, e.Time, line)
		}
		r.totals.add(e)
	}

	report := r.report.get()
	if r.MetricsFile == "" || report.At.IsZero() {
		return
	}
	metrics := r.totals.metrics(report, r.repairs.get())
	if metrics == r.written {
		return
	}
	r.written = metrics // after a failure too: the next look brings the next try
	err := files.InFolder(filepath.Dir(r.MetricsFile), func() error {
		return files.Replace(r.MetricsFile, []byte(metrics), 0o644)
	})
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", r.MetricsFile, err)
	}
	r.problem.is(r.Watcher, err)
}

// describe returns "" for a line that is not news: the watcher's own, or STATUS repeating itself.
func describe(e eventlog.Event) string {
	if e.Msg == eventlog.Mended && e.Verb != eventlog.Watch {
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
		return fmt.Sprintf("%s goes on after being held for %s, last on %s", pod, waited, e.Check)
	case eventlog.TimedOut, eventlog.GaveWay:
		return fmt.Sprintf("%s failed after being held for %s (%s): %s", pod, waited, e.Msg, cause)
	case eventlog.Delegated:
		if e.IsSilence() {
			return fmt.Sprintf("%s goes on, as hnsgate could not tell: %s", pod, cause)
		}
		return fmt.Sprintf("%s would have been held: %s", pod, cause)
	case eventlog.Succeeded:
		return pod + " has got its network, after the real plugin had failed"
	case eventlog.Failed:
		return fmt.Sprintf("%s failed in %s: %s", pod, e.Verb, cause)
	}
	return fmt.Sprintf("%s: %s: %s", pod, e.Msg, cause)
}
