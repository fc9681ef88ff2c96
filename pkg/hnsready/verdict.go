package hnsready

import (
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// Causes of a failed query, found in [Verdict.Err] with errors.Is.
var (
	ErrDown         = hns.ErrDown
	ErrAccessDenied = hns.ErrAccessDenied
)

// State is the result of a check.
type State int

// The states.
const (
	Unknown State = iota
	Passes
	Fails
)

// Reason says in a word why a check does not pass.
type Reason string

// The reasons.
const (
	NoAnswer   Reason = "no-answer"   // a query was given up on
	NotChecked Reason = "not-checked" // a check that it depends on did not pass
	Unreadable Reason = "unreadable"
	Missing    Reason = "missing"
	Mismatch   Reason = "mismatch"
	Invalid    Reason = "invalid"
	Leftover   Reason = "leftover"
)

// Verdict is the first check that fails or, on a ready node, has State Passes and no Check.
type Verdict struct {
	Check Check
	State State
	// Seen, Expected and Remedy are for people; their wording may change.
	Seen, Expected, Remedy string
	// Err is set if the host could not be read. It may wrap ErrDown,
	// ErrAccessDenied or the context's error.
	Err    error
	Reason Reason
}

func publish(look gate.Look) Verdict {
	v := look.Verdict()
	return Verdict{Check(v.Check), State(v.State), v.Seen, v.Expected, v.Remedy, v.Err, Reason(v.Reason)}
}

// Ready reports whether the verdict is positive.
func (v Verdict) Ready() bool { return v.State == Passes }

// Silent reports whether the check got no answer. Its State is then Fails, but that is no evidence against the node.
func (v Verdict) Silent() bool { return v.Reason == NoAnswer }

// Failed reports whether the check is evidence against the node.
func (v Verdict) Failed() bool { return v.State == Fails && !v.Silent() }

// String returns "ready", or the check and what it saw.
func (v Verdict) String() string {
	if v.Check == "" && v.Ready() {
		return "ready"
	}
	return string(v.Check) + ": " + v.Seen
}
