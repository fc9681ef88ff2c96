package hnsready

import (
	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// Causes of a failed query, found in [Verdict.Err] with errors.Is.
var (
	ErrDown         = hns.ErrDown
	ErrAccessDenied = hns.ErrAccessDenied
)

// ErrUnconfirmed means that one of HNS's two APIs lacks an object, and that the other has failed. A method of
// [Local] wraps it in its error, and still returns what it has seen. The checks take that object for absent.
var ErrUnconfirmed = hns.ErrUnconfirmed

// State is the result of a check.
type State int

// The states. A check is Unknown if it got no answer, or if one that it depends on did not pass.
const (
	Unknown State = iota
	Passes
	Fails
)

// Reason says in a word why a check does not pass.
type Reason string

// The reasons.
const (
	NoAnswer   Reason = "no-answer"   // A query was given up on.
	NotChecked Reason = "not-checked" // A check that this one depends on did not pass.
	Unreadable Reason = "unreadable"  // A query failed.
	Missing    Reason = "missing"     // What the check looks for is not there.
	Mismatch   Reason = "mismatch"    // It is there, but is not the wanted one.
	Invalid    Reason = "invalid"     // It is there, but cannot be used.
	Leftover   Reason = "leftover"    // The network dates from before this boot.
)

// Verdict is the result of one check. On a ready node, that of [Look] and [Wait] has State Passes and no Check.
type Verdict struct {
	Check Check
	State State
	// Seen, Expected and Remedy are for people; their wording may change.
	Seen, Expected, Remedy string
	// Err is set if the host could not be read. It may wrap ErrDown, ErrAccessDenied or the context's error.
	Err    error
	Reason Reason
}

// Pass returns the verdict of a check that passes.
func Pass(seen string) Verdict { return Verdict{State: Passes, Seen: seen} }

// Fail returns the verdict of a check that fails.
func Fail(reason Reason, seen, remedy string) Verdict {
	return Verdict{State: Fails, Reason: reason, Seen: seen, Remedy: remedy}
}

// notChecked is the verdict of a check that depends on one which did not pass.
var notChecked = Verdict{Reason: NotChecked, Seen: "not checked"}

// expecting returns v with a text for what should have been seen.
func (v Verdict) expecting(text string) Verdict {
	v.Expected = text
	return v
}

// unread returns the verdict on a query that gave no value.
func unread(what string, err error) Verdict {
	v := Fail(Unreadable, what+" failed: "+err.Error(),
		"see Get-Service hns and the System event log, and that the Containers feature is installed")
	v.Err = err
	switch answer.FaultOf(err).Kind {
	case answer.Silence:
		v.State = Unknown
		v.Reason = NoAnswer
		v.Seen = what + " got no answer"
		v.Remedy = "the service is hung or overloaded: if that lasts, drain the node, " +
			"and then run Restart-Service hns, which cuts off running pods, or reboot"
	case answer.Denied:
		v.Remedy = "run as administrator"
	case answer.Down:
		v.Remedy = "see Get-Service hns; after a crash Windows restarts it within about two minutes"
	}
	return v
}

// Ready reports whether the verdict is positive.
func (v Verdict) Ready() bool { return v.State == Passes }

// Silent reports whether the check got no answer. Its State is then Unknown.
func (v Verdict) Silent() bool { return v.Reason == NoAnswer }

// Failed reports whether the check is evidence against the node.
func (v Verdict) Failed() bool { return v.State == Fails }

// String returns "ready", or the check and what it saw.
func (v Verdict) String() string {
	if v.Check == "" && v.Ready() {
		return "ready"
	}
	return string(v.Check) + ": " + v.Seen
}
