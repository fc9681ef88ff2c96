package eventlog

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// backlog is how many lines may be unwritten. A call logs a handful, so more than this mean that the disk hangs.
	backlog = 64
	// flushLimit is the longest that the log delays the end of a call.
	flushLimit = 500 * time.Millisecond
)

// Log is the log of one call, for one goroutine. Nothing is opened or started before its first line.
type Log struct {
	path   string
	caller Caller
	lines  chan []byte
	// written is closed once all lines have been written.
	written chan struct{}
}

// New returns a log of one call. With an empty path it is silent.
func New(path string, caller Caller) *Log {
	return &Log{path: path, caller: caller}
}

// Add queues a line, or drops it if the queue is full.
func (l *Log) Add(msg string, v hnsready.Verdict, waited time.Duration) {
	l.AddSeen(msg, v, gate.Reading{}, waited)
}

// AddSeen is Add for a line that also says which network a look has found.
func (l *Log) AddSeen(msg string, v hnsready.Verdict, r gate.Reading, waited time.Duration) {
	l.AddEvent(Event{
		Msg:      msg,
		Caller:   l.caller,
		Check:    v.Check,
		Reason:   v.Reason,
		Seen:     v.Seen,
		WaitedMs: waited.Milliseconds(),
		Network:  NetworkOf(r),
		SeenAt:   r.Network.SeenAt,
	})
}

// AddEvent is Add for a line with more fields. It sets the time and the level.
func (l *Log) AddEvent(e Event) {
	if l.path == "" {
		return
	}
	if l.lines == nil {
		l.lines = make(chan []byte, backlog)
		l.written = make(chan struct{})
		go l.write()
	}
	e.Time = time.Now()
	e.Level = levelOf(e.Msg)
	e.Seen = fmt.Sprintf("%.1000s", e.Seen)
	e.Boot = e.Boot.Round(time.Second)
	select {
	case l.lines <- e.Line():
	default:
	}
}

func levelOf(msg string) string {
	switch msg {
	case Waiting, Ready, Reconciled, Noted, Succeeded, Debug:
		return "INFO"
	}
	return "WARN"
}

func (l *Log) write() {
	defer close(l.written)
	for line := range l.lines {
		_ = appendLine(l.path, line, maxSize) // A log that cannot be written must not fail a pod.
	}
}

// Close waits briefly for the queued lines to be written. Add must not follow it.
func (l *Log) Close() {
	if l.lines == nil {
		return
	}
	close(l.lines)
	select {
	case <-l.written:
	case <-time.After(flushLimit):
	}
}
