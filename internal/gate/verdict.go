package gate

import "slices"

// State is the result of a check.
type State int

// The states. A check is Unknown if one that it depends on did not pass.
const (
	Unknown State = iota
	Passes
	Fails
)

// Reason says in a word why a check does not pass, or why it passes only with a warning.
type Reason string

// The reasons. Scripts depend on the spelling.
const (
	NoAnswer     Reason = "no-answer"   // a query was given up on
	NotChecked   Reason = "not-checked" // a check that it depends on did not pass
	Unreadable   Reason = "unreadable"
	Missing      Reason = "missing"
	Mismatch     Reason = "mismatch"
	Invalid      Reason = "invalid"
	Leftover     Reason = "leftover"
	NotWritten   Reason = "not-written" // the agent has not written its file, or not all of it
	LeftToPlugin Reason = "handed-over" // it is missing, and the real plugin will make it
)

// Verdict is the result of one check. Its zero value is not ready.
type Verdict struct {
	Check Check
	State State
	// Seen, Expected and Remedy are for people; their wording may change.
	Seen, Expected, Remedy string
	// Err is set if HNS or the adapters could not be read.
	Err    error
	Reason Reason
}

// Pass returns the verdict of a check that passes.
func Pass(seen string) Verdict { return Verdict{State: Passes, Seen: seen} }

// Warn returns a verdict that passes, but that an operator should see.
func Warn(reason Reason, seen, remedy string) Verdict {
	return Verdict{State: Passes, Reason: reason, Seen: seen, Remedy: remedy}
}

// Fail returns the verdict of a check that fails.
func Fail(reason Reason, seen, remedy string) Verdict {
	return Verdict{State: Fails, Reason: reason, Seen: seen, Remedy: remedy}
}

// Expecting returns v with a text for what should have been seen.
func (v Verdict) Expecting(text string) Verdict {
	v.Expected = text
	return v
}

// For returns v as the verdict of this check.
func (v Verdict) For(check Check) Verdict {
	v.Check = check
	return v
}

// Ready reports whether the verdict is positive.
func (v Verdict) Ready() bool { return v.State == Passes }

// Warns reports whether the check passes only with a warning.
func (v Verdict) Warns() bool { return v.Ready() && v.Reason != "" }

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

// Verdicts are those of one look, in order.
type Verdicts []Verdict

// Verdict returns the first that failed, or else the first that does not pass, or
// else one that passes and names no check.
func (all Verdicts) Verdict() Verdict {
	i := slices.IndexFunc(all, Verdict.Failed)
	if i < 0 {
		i = slices.IndexFunc(all, func(v Verdict) bool { return !v.Ready() })
	}
	if i < 0 {
		return Verdict{State: Passes}
	}
	return all[i]
}

// Of returns the verdict of a check. It is zero if the check did not run.
func (all Verdicts) Of(check Check) Verdict {
	for _, v := range all {
		if v.Check == check {
			return v
		}
	}
	return Verdict{}
}
