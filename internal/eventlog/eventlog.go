// Package eventlog writes and reads hnsgate's log: JSON lines, appended by many
// processes at once. Logging never fails a call and barely delays one.
package eventlog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"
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

// Event is one line of the log.
type Event struct {
	Time     time.Time `json:"time"`
	Msg      string    `json:"msg"`
	Pod      string    `json:"pod"`
	Check    string    `json:"check"`
	Seen     string    `json:"seen"`
	WaitedMs int64     `json:"waitedMs"`
}

// Log is the log of one call, for one goroutine. Nothing is opened or started before its first line.
type Log struct {
	path string
	call []slog.Attr

	handler slog.Handler
	lines   queue
	written chan struct{}
}

// New returns a log that adds the attributes of call to each line. With an empty path it is silent.
func New(path string, call ...slog.Attr) *Log { return &Log{path: path, call: call} }

// Add queues a line.
func (l *Log) Add(msg, check, seen string, waited time.Duration) {
	if l.path == "" {
		return
	}
	if l.lines == nil {
		l.start()
	}
	level := slog.LevelWarn
	if msg == Waiting || msg == Ready {
		level = slog.LevelInfo
	}
	record := slog.NewRecord(time.Now(), level, msg, 0)
	record.AddAttrs(slog.String("check", check), slog.String("seen", fmt.Sprintf("%.1000s", seen)), slog.Int64("waitedMs", waited.Milliseconds()))
	_ = l.handler.Handle(context.Background(), record)
}

func (l *Log) start() {
	l.lines, l.written = make(queue, backlog), make(chan struct{})
	l.handler = slog.NewJSONHandler(l.lines, nil).WithAttrs(l.call)
	go func() {
		defer close(l.written)
		for line := range l.lines {
			_ = appendLine(l.path, line, maxSize)
		}
	}()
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

// queue takes whole lines from slog, and drops them when it is full.
type queue chan []byte

func (q queue) Write(line []byte) (int, error) {
	select {
	case q <- slices.Clone(line):
	default:
	}
	return len(line), nil
}
