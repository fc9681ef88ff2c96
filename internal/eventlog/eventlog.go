// Package eventlog writes and reads hnsgate's log: JSON lines, appended by many
// processes at once. Logging never fails a call and barely delays one.
package eventlog

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
)

// The messages. All but Waiting and Warning end a call.
const (
	Waiting   = "waiting"   // the failing check has changed
	Ready     = "ready"     // the node got ready during a wait
	TimedOut  = "timed out" // ADD failed
	GaveWay   = "gave way"  // ADD failed early, for a config reload
	Delegated = "delegated" // the time ran out, and onTimeout said to go on
	Failed    = "failed"    // the config is bad, or the real plugin failed
	Warning   = "warning"
)

const (
	// A call logs a handful of lines. More than this many unwritten ones mean that the disk hangs.
	backlog = 64
	// flushLimit is the longest that the log holds up the end of a call.
	flushLimit = 500 * time.Millisecond
)

// Caller is the call that a line is about.
type Caller struct {
	Verb      string `json:"verb"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
}

// Event is one line of the log.
type Event struct {
	Time  time.Time `json:"time"`
	Level string    `json:"level"`
	Msg   string    `json:"msg"`
	Caller
	Check    string       `json:"check"`
	Reason   check.Reason `json:"reason,omitempty"`
	Seen     string       `json:"seen"`
	WaitedMs int64        `json:"waitedMs"`
}

// Log is the log of one call, for one goroutine. Nothing is opened or started before its first line.
type Log struct {
	path    string
	caller  Caller
	lines   chan []byte
	written chan struct{}
}

// New returns a log of one call. With an empty path it is silent.
func New(path string, caller Caller) *Log { return &Log{path: path, caller: caller} }

// Add queues a line, or drops it if the queue is full.
func (l *Log) Add(msg string, r check.Result, waited time.Duration) {
	if l.path == "" {
		return
	}
	if l.lines == nil {
		l.lines, l.written = make(chan []byte, backlog), make(chan struct{})
		go l.write()
	}
	level := "WARN"
	if msg == Waiting || msg == Ready {
		level = "INFO"
	}
	line, _ := json.Marshal(Event{time.Now(), level, msg, l.caller, r.Check, r.Reason, fmt.Sprintf("%.1000s", r.Seen), waited.Milliseconds()})
	select {
	case l.lines <- append(line, '\n'):
	default:
	}
}

func (l *Log) write() {
	defer close(l.written)
	for line := range l.lines {
		_ = appendLine(l.path, line, maxSize)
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
