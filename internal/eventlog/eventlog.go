// Package eventlog writes and reads hnsgate's log: JSON lines, appended by many
// processes at once. Logging never fails a call and barely delays one.
package eventlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// The messages.
const (
	Waiting        = "waiting"   // the failing check has changed
	Ready          = "ready"     // the node got ready during a wait
	TimedOut       = "timed out" // ADD failed
	EndedForReload = "gave way"  // ADD failed early, for a config reload
	Delegated      = "delegated" // the pod went on although the node was not known to be ready
	Failed         = "failed"    // the config is bad, the real plugin failed, or the network went meanwhile
	Warning        = "warning"
	Reconciled     = "mended"    // the installation was changed
	Repaired       = "repaired"  // the watcher has stopped the sandbox of a pod that was cut off
	Noted          = "noted"     // anything else that the watcher reports
	Succeeded      = "succeeded" // the first ADD that succeeded after the real plugin had failed
	Debug          = "debug"
)

// NodeState is the group of a line in which the watcher reports whether the node is ready.
const NodeState = "state"

// Watch is the verb of the watcher's lines.
const Watch = "watch"

// PluginFailed is the reason of a line that has the real plugin's own message.
const PluginFailed hnsready.Reason = "plugin-failed"

const (
	// A call logs a handful of lines. More than this many unwritten ones mean that the disk hangs.
	backlog = 64
	// flushLimit is the longest that the log delays the end of a call.
	flushLimit = 500 * time.Millisecond
)

// Caller is the call that a line is about.
type Caller struct {
	Verb      string `json:"verb"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
	// Mode is "enforce" or "observe" in the lines of an ADD, and also "off" in the watcher's on the node's state.
	Mode string `json:"mode,omitempty"`
	// Boot is when the node had started. An old log does not say.
	Boot time.Time `json:"boot,omitzero"`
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
	// Network is the ID of the pod network as the look found it, or [NoNetwork]. It is empty if HNS was not asked.
	Network string `json:"network,omitempty"`

	// SeenAt is when HNS said so. That can be seconds before the line, and before lines of others.
	SeenAt time.Time `json:"seenAt,omitzero"`
	// ByService is set in the service's lines on the node's state.
	ByService bool `json:"byService,omitempty"`
	// Group and Status are those of the finding that the watcher reports.
	Group  string `json:"group,omitempty"`
	Status string `json:"status,omitempty"`
	// Repeats is how many lines like it have been folded into this one, and Since the time of the first.
	Repeats int       `json:"repeats,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// Began returns when the first call that e stands for began to wait.
func (e Event) Began() time.Time {
	return cmp.Or(e.Since, e.Time).Add(-time.Duration(e.WaitedMs) * time.Millisecond)
}

// Count returns how many lines e stands for.
func (e Event) Count() int { return 1 + e.Repeats }

// IsFailedADD reports whether the real plugin has failed a pod.
func (e Event) IsFailedADD() bool { return e.Reason == PluginFailed && e.Verb == "ADD" }

// SameBoot allows for Linux, where that time moves with the clock.
func SameBoot(a, b time.Time) bool { return a.Sub(b).Abs() < 10*time.Second }

// EndsAWait reports whether e is the outcome of an ADD that found the node not ready.
func (e Event) EndsAWait() bool {
	return e.Msg == Ready || e.Msg == TimedOut || e.Msg == EndedForReload || e.Msg == Delegated
}

// IsSilence reports whether the check got no answer. An old log has no reasons.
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
func (l *Log) Add(msg string, v hnsready.Verdict, waited time.Duration) {
	l.AddSeen(msg, v, gate.Reading{}, waited)
}

// NoNetwork means that both of HNS's APIs lack the pod network.
const NoNetwork = "none"

// NetworkOf returns the Network of a line about this reading.
func NetworkOf(r gate.Reading) string {
	if !r.Network.Networks.Known() || r.Network.IsUnconfirmed {
		return ""
	}
	return cmp.Or(r.PodNetwork().ID, NoNetwork)
}

// AddSeen is Add for a line that also says which network a look has found.
func (l *Log) AddSeen(msg string, v hnsready.Verdict, r gate.Reading, waited time.Duration) {
	l.AddEvent(Event{Msg: msg, Caller: l.caller, Check: v.Check, Reason: v.Reason, Seen: v.Seen,
		WaitedMs: waited.Milliseconds(), Network: NetworkOf(r), SeenAt: r.Network.SeenAt})
}

// AddEvent is Add for a line with more fields. It sets the time and the level.
func (l *Log) AddEvent(e Event) {
	if l.path == "" {
		return
	}
	if l.lines == nil {
		l.lines, l.written = make(chan []byte, backlog), make(chan struct{})
		go l.write()
	}
	e.Time, e.Level, e.Seen = time.Now(), "WARN", fmt.Sprintf("%.1000s", e.Seen)
	e.Boot = e.Boot.Round(time.Second)
	if slices.Contains([]string{Waiting, Ready, Reconciled, Noted, Succeeded, Debug}, e.Msg) {
		e.Level = "INFO"
	}
	select {
	case l.lines <- e.Line():
	default:
	}
}

// Line returns e as the log has it.
func (e Event) Line() []byte {
	line, _ := json.Marshal(e) // a plain value
	return append(line, '\n')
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
