package gate

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
)

const (
	// HNS has no event for "management IP assigned", so it is polled. On
	// average a waiter learns of a change half this interval late.
	minPause = 50 * time.Millisecond
	// A pause is this many times as long as the look before it, so that a busy HNS is asked less often.
	pausePerLook = 4
	// However slow HNS is, it is read this often.
	maxPause = time.Second

	// maxTurn is how long a waiter keeps the lock at most, so that a query which hangs blocks no other waiter.
	maxTurn = 3 * time.Second
)

// Waiter waits for one ADD, one script or one program.
type Waiter struct {
	Look    func(context.Context, Limits) Look
	Began   time.Time
	Timeout time.Duration // from Began; 0 takes one look

	// Lock, if set, makes a hundred waiters poll HNS no more often than one: the agent needs it just when pods
	// are waiting. The first look takes no lock, and nor does the last, so the lock never decides an outcome.
	Lock lock.Locker
	// ConfDir, if set, is the CNI config folder. A change in it ends the wait, once a check has failed.
	ConfDir string
	// Start, if set, starts the real plugin after a look that is ready. If it cannot, the wait goes on.
	Start func(Look, Limits) error
}

// Outcome is how a wait ended.
type Outcome struct {
	Look
	// IsOnlySlow means that nothing but a timeout keeps the node from being ready, and that there is evidence for it.
	IsOnlySlow     bool
	EndedForReload bool          // the runtime wants to reload its config
	Waited         time.Duration // 0 if the first look passed

	Limits Limits // of the last look, which also bound what is left to do

	hadTime bool // to look more than once
}

// Wait looks, pauses and looks again, until the node is ready or the time is over. It returns within [Grace] of that.
func (w Waiter) Wait(ctx context.Context) Outcome {
	deadline := w.Began.Add(w.Timeout)
	waiting, stopWaiting := context.WithDeadline(ctx, deadline) // a reload ends it too
	defer stopWaiting()
	var (
		o       = Outcome{hadTime: w.Timeout > 0}
		failure timedLook // the latest that failed
		unlock  = func() {}
	)
	for looks := 1; ; looks++ {
		began, isLast := time.Now(), waiting.Err() != nil || !time.Now().Before(deadline)
		o.EndedForReload = isLast && began.Before(deadline) && ctx.Err() == nil
		if o.EndedForReload {
			deadline = began
		}
		o.Limits = Limits{Deadline: deadline, PastFailures: isLast}
		look := w.look(ctx, waiting, o.Limits, unlock)
		if look.Verdict().Failed() {
			failure = look
		}
		usedAllTime := look.Verdict().Silent() && look.ended.After(deadline)
		if look.Ready() || isLast || usedAllTime || ctx.Err() != nil {
			unlock()
			o.Look, o.IsOnlySlow = decide(look, failure)
			o.EndedForReload = o.EndedForReload && !o.Ready()
			if looks > 1 || !o.Ready() {
				o.Waited = time.Since(w.Began)
			}
			return o
		}
		if looks == 1 && w.ConfDir != "" {
			go func() {
				awaitChange(waiting, w.ConfDir, w.Began)
				stopWaiting()
			}()
		}
		answer.Sleep(waiting, min(max(minPause, pausePerLook*time.Since(began)), maxPause))
		unlock()
		if w.Lock != nil && look.Reading.Network.Networks.Asked {
			unlock = w.takeTurn(waiting)
		}
	}
}

// look takes one. A reload cuts it short, but the deadline does not: its reads have the grace.
func (w Waiter) look(ctx, waiting context.Context, limits Limits, unlock func()) timedLook {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(waiting, func() {
		if time.Now().Before(limits.Deadline) {
			cancel()
		}
	})()
	began, look := time.Now(), w.Look(ctx, limits)
	if look.Ready() && w.Start != nil {
		unlock()
		if err := w.Start(look, limits); err != nil {
			look = look.NotStarted(err)
		}
	}
	return timedLook{look, began, time.Now()}
}

// takeTurn returns once it has the lock, or ctx ends. unlock may be called more than once.
func (w Waiter) takeTurn(ctx context.Context) (unlock func()) {
	release, ok := w.Lock.Lock(ctx, "poll", math.MaxInt64)
	if !ok {
		return func() {}
	}
	release = sync.OnceFunc(release)
	timer := time.AfterFunc(maxTurn, release)
	return func() {
		timer.Stop()
		release()
	}
}
