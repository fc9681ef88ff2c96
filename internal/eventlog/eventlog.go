// Package eventlog writes and reads hnsgate's log: JSON lines, appended by many
// processes at once. Logging never fails a call and barely delays one.
package eventlog

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// These are the values of [Event.Msg].
const (
	// Waiting says that a pod is held, or that the check that holds it has changed.
	Waiting = "waiting"
	// Ready says that the node got ready while a pod waited.
	Ready = "ready"
	// TimedOut says that an ADD failed because the node did not get ready.
	TimedOut = "timed out"
	// EndedForReload says that an ADD failed early, to let the runtime reload its config.
	EndedForReload = "gave way"
	// Delegated says that a pod went on although the node was not known to be ready.
	Delegated = "delegated"
	// Failed says that the config is bad, that the real plugin failed, or that the network went while it ran.
	Failed = "failed"
	// Warning says that something is wrong, but has failed no call.
	Warning = "warning"
	// Reconciled says that the installation was changed.
	Reconciled = "mended"
	// Repaired says that the watcher has stopped the sandbox of a pod that was cut off.
	Repaired = "repaired"
	// Noted is for anything else that the watcher reports.
	Noted = "noted"
	// Succeeded is for the first ADD that succeeds after the real plugin has failed.
	Succeeded = "succeeded"
	// Debug is for the lines that HNSGATE_DEBUG asks for.
	Debug = "debug"
)

// NodeState is the group of a line in which the watcher reports whether the node is ready.
const NodeState = "state"

// Watch is the verb of the watcher's lines.
const Watch = "watch"

// PluginFailed is the reason of a line that has the real plugin's own message.
const PluginFailed hnsready.Reason = "plugin-failed"

// NoNetwork is the [Event.Network] of a line about a look in which both of HNS's APIs lacked the pod network.
const NoNetwork = "none"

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

// Line returns e as the log has it.
func (e Event) Line() []byte {
	line, _ := json.Marshal(e) // An Event has only values that JSON can hold.
	return append(line, '\n')
}

// Began returns when the first call that e stands for began to wait.
func (e Event) Began() time.Time {
	firstLine := cmp.Or(e.Since, e.Time)
	return firstLine.Add(-time.Duration(e.WaitedMs) * time.Millisecond)
}

// Count returns how many lines e stands for.
func (e Event) Count() int {
	return 1 + e.Repeats
}

// IsFailedADD reports whether the real plugin has failed a pod.
func (e Event) IsFailedADD() bool {
	return e.Reason == PluginFailed && e.Verb == "ADD"
}

// EndsAWait reports whether e is the outcome of an ADD that found the node not ready.
func (e Event) EndsAWait() bool {
	return e.Msg == Ready || e.Msg == Delegated || e.IsRefusal()
}

// IsRefusal reports whether e is the outcome of an ADD that the gate has failed, so that kubelet tries again.
func (e Event) IsRefusal() bool {
	return e.Msg == TimedOut || e.Msg == EndedForReload
}

// IsSilence reports whether the check got no answer.
func (e Event) IsSilence() bool {
	if e.Reason == "" { // The log of an early release has no reasons.
		return strings.HasSuffix(e.Seen, "got no answer")
	}
	return e.Reason == hnsready.NoAnswer
}

// SameBoot reports whether two values of [Caller.Boot] mean one boot. On Linux that time moves with the clock.
func SameBoot(a, b time.Time) bool {
	return a.Sub(b).Abs() < 10*time.Second
}

// NetworkOf returns the [Event.Network] of a line about this reading.
func NetworkOf(r gate.Reading) string {
	if !r.Network.Networks.Known() || r.Network.IsUnconfirmed {
		return ""
	}
	return cmp.Or(r.PodNetwork().ID, NoNetwork)
}
