package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// This long before the deadline every waiter takes a survey, in turn or not,
	// so that its error is its own and fresh, and still comes on time.
	lastCall = time.Second
	// A whole look is taken this often, for what a watch or a peek misses, such as
	// the target of a link.
	lookInterval = time.Second
)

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

// rest returns true when it is time for the next look, and false when the wait is
// over. A whole look is due once in a while. In between, only what is missing is polled.
func (w *waiter) rest(ctx context.Context) bool {
	until := ctx
	if !w.surveyed {
		var cancel context.CancelFunc
		until, cancel = context.WithDeadline(ctx, w.surveyAt)
		defer cancel()
	}
	peek, pause := w.peeker(), hnsready.Pause(w.took)
	if peek == nil {
		pause = lookInterval
	}
	for due := time.Now().Add(lookInterval); ; {
		select {
		case <-w.changed:
			due = time.Time{}
		case <-time.After(pause):
		case <-until.Done():
		}
		w.turn.Take(until)
		began := time.Now()
		if until.Err() != nil || !began.Before(due) {
			return ctx.Err() == nil
		}
		before := w.peeked
		if w.peeked = peek(until); w.peeked == "" || w.peeked != before {
			return ctx.Err() == nil
		}
		pause = hnsready.Pause(time.Since(began))
	}
}

// peeker returns a cheap read whose answer changes when the failing check may have
// come to hold, or is empty if it cannot tell. For a file, which is watched, there is none.
func (w *waiter) peeker() func(context.Context) string {
	switch check := w.report.Verdict().Check; {
	case check == config.CheckSource, check == config.CheckFiles, check == config.CheckSubnetFile, check == config.CheckNodename:
		return nil
	case !w.Host.HasHNS:
	case check == hnsready.CheckInterface, check == hnsready.CheckNodeIP:
		return w.Host.Addresses
	case check == hnsready.CheckNetwork, check == hnsready.CheckManagementIP:
		return func(ctx context.Context) string {
			networks, err := w.Host.Networks(ctx, w.report.Needs.HNS.Network)
			return fmt.Sprint(networks, err)
		}
	}
	return func(context.Context) string { return "" }
}

// key is the same for waiters whose looks would find the same.
func (w *waiter) key() string {
	return fmt.Sprintf("%v %v %v", w.report.Needs.HNS.Network, w.Config.Needs(), w.Config.Settings)
}

func (w *waiter) watched() []string {
	paths := append([]string{w.Config.Source, w.report.Needs.SubnetFile, w.report.Needs.NodenameFile}, w.Config.Files...)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// NotStarted returns r with the plugin check failed by an error from starting the plugin.
func (r Report) NotStarted(err error) Report {
	r.Verdicts = slices.DeleteFunc(slices.Clone(r.Verdicts), func(v hnsready.Verdict) bool { return v.Check == config.CheckPlugin })
	r.Verdicts = append(r.Verdicts, hnsready.Verdict{
		Check: config.CheckPlugin, State: hnsready.Fails, Expected: pluginExpected, Err: err,
		Seen:   "the real plugin cannot be started: " + fspath.Describe(err),
		Remedy: "if it is not just being replaced, install it again",
	})
	return r
}
