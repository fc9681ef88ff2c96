package check

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

const (
	// LookLimit is the time for a look that is not part of a wait.
	LookLimit = 2 * time.Second
	// MinSilence is the least time that a check gets, however late it is. A read that takes
	// longer is silent, and was not just caught by the deadline or held up by another.
	MinSilence = 500 * time.Millisecond
	// After this long, what a look read ahead of HNS may no longer be true.
	staleAfter = time.Second
	// stateLimit is the time for the state folder. One that hangs costs what a lost one does.
	stateLimit = time.Second
)

// Limits say how far a look goes.
type Limits struct {
	Deadline time.Time // if it is zero, only the context bounds the look
	// PerQuery, if set, lets a look that has found no fault go on past Deadline for
	// as long as HNS answers each query in this time.
	PerQuery time.Duration
	// PastFailures goes on after a check has failed.
	PastFailures bool
}

// Patiently returns the limits of a look at every check, which gives HNS this long for each query.
func Patiently(perQuery time.Duration) Limits {
	return Limits{Deadline: time.Now().Add(perQuery), PerQuery: perQuery, PastFailures: true}
}

// Look is all checks, run once. It only reads: see Record.
type Look struct {
	Subject          // after following the source, if that could be read
	Results []Result // in the order of the table, without skipped checks

	Env        subnetenv.Env    // zero unless a usable subnet.env was read
	Network    hnsready.Network // zero unless HNS has one of the wanted name
	PluginPath string           // empty unless the real plugin was found
	Slowest    time.Duration    // of the queries to HNS

	limits         Limits
	finished       bool
	ran            map[string]outcome
	networks       snapshot[hnsready.Network]
	endpoints      snapshot[hnsready.Endpoint]
	adapters       snapshot[hnsready.Adapter]
	origin         *boot.Origin
	subnetFileTime time.Time // of its last write, before it was read
	lost           bool      // what had passed in this boot is missing
}

// outcome is what a check leaves for those that build on it.
type outcome struct {
	row     Check
	found   bool // what they examine is there
	blocked bool // it is not, and that is a fault or silence which has been reported
}

// snapshot keeps the result of a query, so that all checks judge one snapshot.
type snapshot[T any] struct {
	asked  bool
	values []T
	err    error
}

func (a *snapshot[T]) get(query func() ([]T, error)) ([]T, error) {
	if !a.asked {
		a.asked = true
		a.values, a.err = query()
	}
	return a.values, a.err
}

// askHNS is snapshot.get for a query to HNS, whose time counts.
func askHNS[T any](l *Look, a *snapshot[T], query func() ([]T, error)) ([]T, error) {
	return a.get(func() ([]T, error) {
		began := time.Now()
		values, err := query()
		l.Slowest = max(l.Slowest, time.Since(began))
		if later := time.Now().Add(l.limits.PerQuery); err == nil && l.limits.PerQuery > 0 && later.After(l.limits.Deadline) && !slices.ContainsFunc(l.Results, Result.Failed) {
			l.limits.Deadline = later
		}
		return values, err
	})
}

// Look runs the checks.
func (s Subject) Look(ctx context.Context, limits Limits) *Look {
	goOn := func(r Result) bool { return limits.PastFailures || !r.Failed() }
	l := &Look{Subject: s, limits: limits}
	l.run(ctx, goOn)
	if l.Slowest > staleAfter && !l.Verdict().Failed() && ctx.Err() == nil {
		// Keep what HNS said, which is the newest, and read the rest again.
		l = &Look{Subject: s, limits: l.limits, networks: l.networks, endpoints: l.endpoints, Slowest: l.Slowest}
		l.run(ctx, goOn)
	}
	return l
}

// Results is a look that reads the node only as far as the caller goes on. Only ctx bounds it.
func (s Subject) Results(ctx context.Context) iter.Seq[Result] {
	return func(yield func(Result) bool) { (&Look{Subject: s}).run(ctx, yield) }
}

// LookWith returns a look at s that has only this result, which was found some other way.
func (s Subject) LookWith(r Result) *Look {
	return &Look{Subject: s, Results: []Result{r}, finished: true}
}

func (l *Look) run(ctx context.Context, goOn func(Result) bool) {
	l.ran, l.finished = map[string]outcome{}, true
	for _, row := range l.Checks {
		skipped := slices.Contains(l.Needs.Skip, row.Name)
		if !row.Applies(l) || skipped && !row.RunIfSkipped {
			continue
		}
		var r Result
		switch base := l.ran[row.BuildsOn]; {
		case row.BuildsOn == "" || base.found:
			r = l.runWithin(ctx, row.Run)
		case base.blocked:
			r = NotRun()
		case row.RunAlone != nil:
			r = l.runWithin(ctx, row.RunAlone)
		}
		if r.Status == "" { // there is nothing for it to examine
			continue
		}
		l.ran[row.Name] = outcome{row, r.Status == Holds, r.Reason == NotChecked || !skipped && !r.Passes()}
		if skipped {
			continue
		}
		r.Check, r.Expected = row.Name, cmp.Or(r.Expected, row.Means)
		if l.Results = append(l.Results, r); !goOn(r) {
			return
		}
	}
}

func (l *Look) runWithin(ctx context.Context, run func(*Look, context.Context) Result) Result {
	if l.limits.Deadline.IsZero() {
		return run(l, ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(l.limits.Deadline), MinSilence))
	defer cancel()
	return run(l, ctx)
}

// Verdict returns the first check that failed, or else the first that got no
// answer, or else a result that holds and names no check.
func (l *Look) Verdict() Result {
	for _, decisive := range []func(Result) bool{Result.Failed, Result.Silent} {
		if i := slices.IndexFunc(l.Results, decisive); i >= 0 {
			return l.Results[i]
		}
	}
	if !l.finished {
		return NotRun()
	}
	return Result{Status: Holds}
}

// Ready reports whether a pod may go on.
func (l *Look) Ready() bool { return l.Verdict().Passes() }

// Result returns that of the named check. It is zero if the check did not run.
func (l *Look) Result(name string) Result {
	if i := slices.IndexFunc(l.Results, func(r Result) bool { return r.Check == name }); i >= 0 {
		return l.Results[i]
	}
	return Result{}
}

// Row returns the row of the table that r belongs to. It is zero if there is none.
func (l *Look) Row(r Result) Check {
	if ran, ok := l.ran[r.Check]; ok {
		return ran.row
	} else if i := slices.IndexFunc(All, func(c Check) bool { return c.Name == r.Check }); i >= 0 {
		return All[i]
	}
	return Check{}
}

// Paths returns the files that the checks wait for.
func (l *Look) Paths() []string {
	paths := append([]string{l.Config.Source, l.Needs.SubnetFile, l.Needs.NodenameFile}, l.Needs.Files...)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
