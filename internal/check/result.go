package check

import (
	"errors"
	"fmt"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// Status is how a check came out.
type Status string

// Only Fails is evidence against the node. The zero Status is none of these, and does not pass.
const (
	Holds      Status = "ok"
	Warns      Status = "warn"
	Fails      Status = "fail"
	CannotTell Status = "unknown"
)

// Reason says in a word why a check does not hold. Scripts depend on the spelling.
type Reason string

// The reasons.
const (
	NoAnswer   Reason = "no-answer"   // a query was given up on
	NotChecked Reason = "not-checked" // a check that it builds on did not hold
	Unreadable Reason = "unreadable"
	NotWritten Reason = "not-written" // the agent has not written its file, or not all of it
	Missing    Reason = "missing"
	Mismatch   Reason = "mismatch"
	Invalid    Reason = "invalid"
	Leftover   Reason = "leftover"
	HandedOver Reason = "handed-over" // it is missing, and the real plugin will make it
	Slow       Reason = "slow"
	Risky      Reason = "risky" // it works, but can go wrong
)

// Result is what one check found. The texts are for people, and their wording may change.
type Result struct {
	Check    string `json:"check"`
	Status   Status `json:"status"`
	Reason   Reason `json:"reason,omitempty"`
	Seen     string `json:"seen"`
	Expected string `json:"expected"`
	Remedy   string `json:"remedy"`
	Err      error  `json:"-"` // set if the node could not be read
}

// Hold returns the result of a check that holds.
func Hold(seen string) Result { return Result{Status: Holds, Seen: seen} }

// Warn returns a result that holds no pod, but that an operator should see.
func Warn(reason Reason, seen, remedy string) Result {
	return Result{Status: Warns, Reason: reason, Seen: seen, Remedy: remedy}
}

// Fail returns the result of a check that fails.
func Fail(reason Reason, seen, remedy string) Result {
	return Result{Status: Fails, Reason: reason, Seen: seen, Remedy: remedy}
}

// Expecting returns r with a text for what should have been seen.
func (r Result) Expecting(format string, args ...any) Result {
	r.Expected = fmt.Sprintf(format, args...)
	return r
}

// Passes reports whether the check holds, perhaps with a warning.
func (r Result) Passes() bool { return r.Status == Holds || r.Status == Warns }

// Failed reports whether the check is evidence against the node.
func (r Result) Failed() bool { return r.Status == Fails }

// Silent reports whether the check could not tell for want of an answer.
func (r Result) Silent() bool { return r.Reason == NoAnswer }

// String returns "ready", or the check and what it saw.
func (r Result) String() string {
	if r.Check == "" && r.Passes() {
		return "ready"
	}
	return r.Check + ": " + r.Seen
}

// NotRun returns the result of a check that builds on one that did not hold.
func NotRun() Result { return Result{Status: CannotTell, Reason: NotChecked, Seen: "not checked"} }

// noAnswer is the result of a read that was given up on.
func noAnswer(what string, err error, remedy string) Result {
	return Result{Status: CannotTell, Reason: NoAnswer, Seen: what + " got no answer", Remedy: remedy, Err: err}
}

// Unread is the result of a query to HNS or the adapters that ended in an error.
func Unread(what string, err error) Result {
	r := Fail(Unreadable, fmt.Sprintf("%s failed: %v", what, err), "see Get-Service hns and the System event log, and that the Containers feature is installed")
	switch r.Err = err; {
	case answer.IsSilence(err):
		return noAnswer(what, err, "the service is hung or overloaded: if that lasts, run Restart-Service hns or reboot")
	case errors.Is(err, hns.ErrAccessDenied):
		r.Remedy = "run as administrator"
	case errors.Is(err, hns.ErrDown):
		r.Remedy = "see Get-Service hns; after a crash Windows restarts it within about two minutes"
	}
	return r
}
