package watcher

import (
	"fmt"
	"io"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// report prints one line, and puts it in the log, which outlives a pod.
func (w *Watcher) report(msg, format string, args ...any) {
	w.reportEvent(eventlog.Event{Msg: msg, Seen: fmt.Sprintf(format, args...)})
}

func (w *Watcher) reportOfPod(msg string, pod doctor.Pod, line string) {
	w.reportEvent(eventlog.Event{Msg: msg, Caller: callerOf(pod), Seen: line})
}

func callerOf(p doctor.Pod) eventlog.Caller {
	return eventlog.Caller{Pod: p.FullName(), Container: p.Sandbox}
}

func (w *Watcher) reportEvent(e eventlog.Event) {
	e.Verb = eventlog.Watch
	e.Boot = w.Machine.Clock().BootedThen
	log := eventlog.New(w.logFile.get(), e.Caller)
	log.AddEvent(e)
	log.Close()
	out := w.Stdout
	if e.Msg == eventlog.Warning {
		out = w.Stderr
	}
	w.print(out, time.Now(), e.Seen)
}

func (w *Watcher) print(out io.Writer, at time.Time, line string) {
	const limit = 1500
	w.printing.Lock()
	defer w.printing.Unlock()
	// A service has no console, and the log has the line too.
	_, _ = fmt.Fprintln(out, at.UTC().Format(time.RFC3339), text.OneLine(line, limit))
}

// problem reports an error once, however often it repeats.
type problem struct{ last string }

func (p *problem) update(w *Watcher, err error) {
	if err == nil {
		p.last = ""
		return
	}
	if err.Error() != p.last {
		p.last = err.Error()
		w.report(eventlog.Warning, "%s", p.last)
	}
}
