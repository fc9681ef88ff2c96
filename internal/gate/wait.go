package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// This long before the deadline every waiter takes a survey, in turn or not, so
// that its error is its own and fresh, and still comes on time.
const lastCall = time.Second

// Hooks connect a wait to its caller. Either may be nil.
type Hooks struct {
	// Start is called after a look in which every check held. If it fails the
	// real plugin has not run, and the wait goes on.
	Start func(Report) error
	// Progress is called when the failing check changes, and with each warning.
	Progress func(Report, time.Duration)
}

// Outcome is how a wait ended. Its report is Ready only if Start succeeded.
type Outcome struct {
	Report
	Waited  time.Duration // 0 if the first look passed
	GaveWay bool          // it ended early because the runtime wants to reload
}

// Wait looks until the node is ready, the configured timeout is over or ctx ends.
// On a ready node that is one look, with no watcher and no lock.
func (g *Gate) Wait(ctx context.Context, hooks Hooks) Outcome {
	limit := g.Config.Timeout
	if limit == 0 {
		limit = LookLimit
	}
	w := waiter{Gate: g, hooks: hooks, began: time.Now(), turn: alone{}}
	w.surveyAt = w.began.Add(g.Config.Timeout - lastCall)
	ctx, cancel := context.WithDeadline(ctx, w.began.Add(limit))
	defer cancel()
	ctx, reload := g.giveWay(ctx, w.began)
	defer reload.stop()

	if w.try(ctx) {
		return Outcome{Report: w.report}
	}
	if g.Config.Timeout > 0 {
		w.turn = g.Host.NewTurn(w.key())
		defer w.turn.Leave()
		w.changed = g.Host.Watch(ctx, w.watched())
		for {
			reload.watch(w.report)
			if !w.rest(ctx) || w.try(ctx) {
				break
			}
		}
	}
	gaveWay := errors.Is(context.Cause(ctx), errReload) && !w.report.Verdict().Ready()
	return Outcome{Report: w.report, Waited: time.Since(w.began), GaveWay: gaveWay}
}

type waiter struct {
	*Gate
	hooks           Hooks
	began, surveyAt time.Time
	turn            Turn
	changed         <-chan struct{}

	report      Report
	took        time.Duration // by the last look
	peeked      string
	surveyed    bool
	startFailed bool
}

// try takes a look and, if every check holds, starts the real plugin.
func (w *waiter) try(ctx context.Context) (started bool) {
	began := time.Now()
	survey := !began.Before(w.surveyAt)
	report := w.look(ctx, survey)
	w.took, w.surveyed = time.Since(began), survey
	if report.Verdict().Ready() && w.took > LookLimit {
		// HNS held this look up, so what it read first is old. Look once more, but
		// do not fail a ready node only because its HNS is slow.
		if again := w.look(ctx, survey); again.Verdict().Ready() || ctx.Err() == nil {
			again.Warning = cmp.Or(again.Warning, report.Warning)
			report = again
		}
	}
	interrupted := slices.ContainsFunc(report.Verdicts, func(v hnsready.Verdict) bool { return v.Interrupted(w.took) })
	if interrupted && w.report.Verdicts != nil {
		return false // the look before it says more
	}
	if report.Verdict().Ready() && w.hooks.Start != nil {
		// The next waiter need not wait for a process to be made. But if that
		// keeps failing, they must not all go round without resting.
		if !w.startFailed {
			w.turn.Leave()
		}
		if err := w.hooks.Start(report); err != nil {
			report, w.startFailed = report.NotStarted(err), true
		}
	}
	v := report.Verdict()
	if w.hooks.Progress != nil && (!v.Ready() && v.Check != w.report.Verdict().Check || report.Warning != "") {
		w.hooks.Progress(report, time.Since(w.began))
	}
	w.report = report
	return v.Ready()
}
