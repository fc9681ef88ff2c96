// Package eventlog writes and reads hnsgate's log: JSON lines, appended by many
// processes at once. Logging never fails a call and barely delays one.
package eventlog

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// The messages.
const (
	Waiting   = "waiting"   // the failing check has changed
	Ready     = "ready"     // the node got ready during a wait
	TimedOut  = "timed out" // ADD failed
	GaveWay   = "gave way"  // ADD failed early, for a config reload
	Delegated = "delegated" // the pod went on although the node was not known to be ready
	Failed    = "failed"    // the config is bad, the real plugin failed, or the network went meanwhile
	Warning   = "warning"
	Mended    = "mended"   // the installation was changed
	Repaired  = "repaired" // the watcher has stopped the sandbox of a pod that was cut off
	Noted     = "noted"    // anything else that the service has to tell
)

// PluginFailed is the reason of a line that has the real plugin's own message.
const PluginFailed hnsready.Reason = "plugin-failed"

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

// Event is one line of the log. log/slog could write it, but it is also read back, and this is its one definition.
type Event struct {
	Time  time.Time `json:"time"`
	Level string    `json:"level"`
	Msg   string    `json:"msg"`
	Caller
	Check    hnsready.Check  `json:"check"`
	Reason   hnsready.Reason `json:"reason,omitempty"`
	Seen     string          `json:"seen"`
	WaitedMs int64           `json:"waitedMs"`
}

// EndsAWait reports whether e is the outcome of an ADD that found the node not ready.
func (e Event) EndsAWait() bool {
	return e.Msg == Ready || e.Msg == TimedOut || e.Msg == GaveWay || e.Msg == Delegated
}

// IsSilence reports whether the check could not tell. The first release logged no reason.
func (e Event) IsSilence() bool {
	return e.Reason == hnsready.NoAnswer || e.Reason == "" && strings.HasSuffix(e.Seen, "got no answer")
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
func (l *Log) Add(msg string, r hnsready.Verdict, waited time.Duration) {
	if l.path == "" {
		return
	}
	if l.lines == nil {
		l.lines, l.written = make(chan []byte, backlog), make(chan struct{})
		go l.write()
	}
	level := "WARN"
	if msg == Waiting || msg == Ready || msg == Mended || msg == Noted {
		level = "INFO"
	}
	line, _ := json.Marshal(Event{
		Time: time.Now(), Level: level, Msg: msg, Caller: l.caller,
		Check: r.Check, Reason: r.Reason, Seen: fmt.Sprintf("%.1000s", r.Seen), WaitedMs: waited.Milliseconds(),
	})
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
