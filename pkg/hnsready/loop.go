package hnsready

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

const (
	// HNS has no event for "management IP assigned", so it is polled. On
	// average a waiter learns of a change half this interval late.
	minPause = 50 * time.Millisecond
	// A pause is this many times as long as the look before it, so that a busy HNS is asked less often.
	pausePerLook = 4
	// However slow HNS is, it is read this often.
	maxPause = time.Second
	// A look that gets no answer for this long has met a hung HNS. A shorter one only ran into the deadline.
	minSilence = 500 * time.Millisecond
	// This long before the deadline a waiter takes its last look, so that its error is fresh and still on time.
	lastLookAhead = time.Second
)

// Pause returns how long [Wait] rests after a look that took the given time.
// It is for callers that run [Inspect] in a loop of their own.
func Pause(look time.Duration) time.Duration { return min(max(minPause, pausePerLook*look), maxPause) }

// Judged is the result of a look. [Verdicts] is one, and so is a type that embeds it.
type Judged interface {
	Verdict() Verdict
	Of(Check) Verdict
}

// Loop looks until a look is ready. Only Look must be set.
type Loop[L Judged] struct {
	// Look takes one look. isLast is whether the deadline is less than a second away.
	Look func(ctx context.Context, isLast bool) L
	// Deadline is when the loop starts no further look. If it is zero, only the context ends the loop.
	Deadline time.Time
	// Rest returns when the next look is due, or ctx ends. By default it sleeps for pause.
	Rest func(ctx context.Context, last L, pause time.Duration)
	// NotReady is called for each look that is not ready. isNew is whether the failing check has changed.
	NotReady func(look L, isNew bool)
}

// Run takes a look, and goes on as [Loop.Resume] does.
func (l Loop[L]) Run(ctx context.Context) L {
	began := time.Now()
	first := l.Look(ctx, l.isLast(began))
	l.notify(first, true)
	return l.Resume(ctx, first, began)
}

// Resume goes on from a look that began at the given time. It returns the first look that
// is ready or, once the time is over, the last one that was not cut short.
func (l Loop[L]) Resume(ctx context.Context, last L, began time.Time) L {
	for !last.Verdict().Ready() && l.rest(ctx, last, began) {
		began = time.Now()
		next := l.Look(ctx, l.isLast(began))
		if !wasCutShort(next, last, time.Since(began)) {
			l.notify(next, next.Verdict().Check != last.Verdict().Check)
			last = next
		}
	}
	return last
}

func (l Loop[L]) notify(look L, isNew bool) {
	if l.NotReady != nil && !look.Verdict().Ready() {
		l.NotReady(look, isNew)
	}
}

func (l Loop[L]) isLast(began time.Time) bool {
	return !l.Deadline.IsZero() && l.Deadline.Sub(began) <= lastLookAhead
}

// rest returns true when it is time for the next look, and false when the wait is over.
func (l Loop[L]) rest(ctx context.Context, last L, began time.Time) bool {
	goOn := func() bool { return ctx.Err() == nil && (l.Deadline.IsZero() || time.Now().Before(l.Deadline)) }
	if !goOn() {
		return false
	}
	pause := Pause(time.Since(began))
	wakeBy := l.Deadline
	if wakeBy.IsZero() {
		wakeBy = time.Now().Add(time.Hour)
	} else if !l.isLast(began) {
		wakeBy = wakeBy.Add(-lastLookAhead)
	}
	resting, cancel := context.WithDeadline(ctx, wakeBy)
	defer cancel()
	if l.Rest != nil {
		l.Rest(resting, last, pause)
	} else {
		answer.Sleep(resting, pause)
	}
	return goOn()
}

// wasCutShort reports whether next timed out before it could judge the check that
// failed last. That failure is then still the latest evidence.
func wasCutShort(next, last Judged, took time.Duration) bool {
	failure, verdict := last.Verdict(), next.Verdict()
	if !failure.Failed() || !verdict.Silent() {
		return false
	}
	stoppedBeforeFailure := verdict.Check != failure.Check && !next.Of(failure.Check).Ready()
	return took < minSilence || stoppedBeforeFailure
}
