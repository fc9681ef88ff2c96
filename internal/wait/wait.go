// Package wait is the one loop: look, sleep until woken, end.
package wait

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/lock"
)

// This long before the deadline every waiter takes a look that goes past failures,
// in turn or not, so that its error is its own and fresh, and still comes on time.
const lastLookAhead = time.Second

// Request says what to wait for.
type Request struct {
	Look    func(context.Context, check.Limits) *check.Look
	Began   time.Time
	Timeout time.Duration // from Began; 0 takes one look
	// GiveWayIn, if set, is a folder. A change in it ends the wait, once a check has failed.
	GiveWayIn string
	// After, if set, is a failed look that the wait goes on from.
	After *check.Look
	// NotReady, if set, is called after each look that is not ready. isNew is whether its verdict names another check.
	NotReady func(look *check.Look, isNew bool)
}

// End is why a wait ended.
type End int

// The ends.
const (
	TimedOut End = iota // a check still fails
	Silent              // none fails, but one has got no answer
	GaveWay             // the runtime wants to reload its config
	Ready
)

// Outcome is how a wait ended.
type Outcome struct {
	*check.Look
	End     End
	Waited  time.Duration // 0 if the first look passed
	Timeout time.Duration
}

// Until looks until the node is ready, the time is over or ctx ends. On a ready
// node that is one look, and nothing is watched.
func Until(ctx context.Context, r Request) Outcome {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := waiter{Request: r, deadline: r.Began.Add(r.Timeout), last: r.After, tookLastLook: r.After != nil, turn: lock.NoTurn{}, cancel: cancel}
	defer func() { w.turn.Leave() }()
	if w.last == nil {
		if w.look(ctx); w.last.Ready() {
			return Outcome{Look: w.last, End: Ready}
		}
	} else { // a new watch wakes at once, so without this a caller that keeps coming back would spin
		time.Sleep(2 * minPause)
	}
	for !w.last.Ready() && w.sleep(ctx) {
		w.look(ctx)
	}

	o := Outcome{Look: w.last, Waited: time.Since(r.Began), Timeout: r.Timeout}
	switch {
	case o.Ready():
		o.End = Ready
	case errors.Is(context.Cause(ctx), errReload):
		o.End = GaveWay
	case o.Verdict().Silent():
		o.End = Silent
	}
	return o
}

type waiter struct {
	Request
	deadline time.Time
	cancel   context.CancelCauseFunc

	last         *check.Look
	took         time.Duration // by the last look
	tookLastLook bool

	turn     lock.Turn
	key      string // of turn and changed
	changed  <-chan struct{}
	polled   string
	settling atomic.Bool // see giveWay
}

func (w *waiter) look(ctx context.Context) {
	began := time.Now()
	w.tookLastLook = w.deadline.Sub(began) <= lastLookAhead
	limits := check.Limits{PerQuery: cmp.Or(w.Timeout, check.LookLimit), PastFailures: w.tookLastLook}
	limits.Deadline = w.Began.Add(limits.PerQuery)
	look := w.Look(ctx, limits)
	w.took = time.Since(began)
	if w.last != nil && w.saysLess(look) {
		return
	}
	isNew := w.last == nil || w.last.Verdict().Check != look.Verdict().Check
	if w.last = look; !look.Ready() && w.NotReady != nil {
		w.NotReady(look, isNew)
	}
}

// saysLess reports whether look was cut off before it could judge the check that
// failed last. That failure is then still the latest evidence.
func (w *waiter) saysLess(look *check.Look) bool {
	failure, verdict := w.last.Verdict(), look.Verdict()
	if !failure.Failed() || !verdict.Silent() {
		return false
	}
	return w.took < check.MinSilence || verdict.Check != failure.Check && !look.Result(failure.Check).Passes()
}
