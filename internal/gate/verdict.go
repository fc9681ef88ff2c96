package gate

import (
	"cmp"
	"slices"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// The reasons beside those of package hnsready. Scripts depend on the spelling.
const (
	NotWritten   hnsready.Reason = "not-written" // the agent has not written its file, or not all of it
	LeftToPlugin hnsready.Reason = "handed-over" // it is missing, and the real plugin will make it
)

// NotChecked is the verdict of a check that depends on one which did not pass.
var NotChecked = hnsready.Verdict{Reason: hnsready.NotChecked, Seen: "not checked"}

// Pass returns the verdict of a check that passes.
func Pass(seen string) hnsready.Verdict { return hnsready.Verdict{State: hnsready.Passes, Seen: seen} }

// Warn returns a verdict that passes, but that an operator should see.
func Warn(reason hnsready.Reason, seen, remedy string) hnsready.Verdict {
	return hnsready.Verdict{State: hnsready.Passes, Reason: reason, Seen: seen, Remedy: remedy}
}

// Fail returns the verdict of a check that fails.
func Fail(reason hnsready.Reason, seen, remedy string) hnsready.Verdict {
	return hnsready.Verdict{State: hnsready.Fails, Reason: reason, Seen: seen, Remedy: remedy}
}

// noAnswer returns the verdict of a check whose read has timed out.
func noAnswer(what, remedy string) hnsready.Verdict {
	return hnsready.Verdict{Reason: hnsready.NoAnswer, Seen: what + " got no answer", Remedy: remedy}
}

// Expecting returns v with a text for what should have been seen.
func Expecting(v hnsready.Verdict, text string) hnsready.Verdict {
	v.Expected = text
	return v
}

// Named returns v as the verdict of a check. expected is a default.
func Named(v hnsready.Verdict, check hnsready.Check, expected string) hnsready.Verdict {
	v.Check, v.Expected = check, cmp.Or(v.Expected, expected)
	return v
}

// Warns reports whether a check passes only with a warning.
func Warns(v hnsready.Verdict) bool { return v.Ready() && v.Reason != "" }

// Verdicts are those of one look, in order.
type Verdicts []hnsready.Verdict

// Of returns the verdict of a check. It is zero if the check did not run.
func (all Verdicts) Of(check hnsready.Check) hnsready.Verdict {
	return all.first(func(v hnsready.Verdict) bool { return v.Check == check })
}

func (all Verdicts) first(fits func(hnsready.Verdict) bool) hnsready.Verdict {
	if i := slices.IndexFunc(all, fits); i >= 0 {
		return all[i]
	}
	return hnsready.Verdict{}
}
