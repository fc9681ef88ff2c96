package gate

import (
	"slices"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// These are the reasons beside those of package hnsready. Scripts depend on their spelling.
const (
	// NotWritten means that the agent has not written its file, or not all of it.
	NotWritten hnsready.Reason = "not-written"
	// LeftToPlugin means that something is missing, and that the real plugin is left to make it.
	LeftToPlugin hnsready.Reason = "handed-over"
)

// NotChecked is the verdict of a check that depends on one which did not pass.
var NotChecked = hnsready.Verdict{Reason: hnsready.NotChecked, Seen: "not checked"}

// Warn returns a verdict that passes, but that an operator should see.
func Warn(reason hnsready.Reason, seen, remedy string) hnsready.Verdict {
	return hnsready.Verdict{State: hnsready.Passes, Reason: reason, Seen: seen, Remedy: remedy}
}

// Warns reports whether a check passes only with a warning.
func Warns(v hnsready.Verdict) bool {
	return v.Ready() && v.Reason != ""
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

// Named returns v as the verdict of a check. It uses expected only if v does not say what should have been seen.
func Named(v hnsready.Verdict, check hnsready.Check, expected string) hnsready.Verdict {
	v.Check = check
	if v.Expected == "" {
		v.Expected = expected
	}
	return v
}

// Verdicts are those of one look, in order.
type Verdicts []hnsready.Verdict

// Of returns the verdict of a check. It is zero if the check did not run.
func (all Verdicts) Of(check hnsready.Check) hnsready.Verdict {
	return all.first(func(v hnsready.Verdict) bool { return v.Check == check })
}

// first returns the first verdict that fits, or zero.
func (all Verdicts) first(fits func(hnsready.Verdict) bool) hnsready.Verdict {
	i := slices.IndexFunc(all, fits)
	if i < 0 {
		return hnsready.Verdict{}
	}
	return all[i]
}
