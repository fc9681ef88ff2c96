package gate

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// pollLock is the node-wide mutex of the waiters that poll HNS.
	pollLock = "poll"
	// A waiter whose query hangs releases the mutex after this long, so that it does not block the others.
	maxPollLockTime = 3 * time.Second
)

// Waiter runs [hnsready.Loop] for one ADD or one script: look, pause, look again.
//
// The agent needs HNS just when pods are waiting, so a hundred waiters must ask it no more often than one:
//
//  1. The first look takes no lock. On a ready node that is all. While the node starts up, it asks only v1.
//  2. A waiter whose look got as far as HNS takes a node-wide mutex before its next look.
//  3. If the node is still not ready, it pauses before it releases the mutex.
//  4. If the node is ready it releases the mutex at once, so the waiters pass in quick succession.
type Waiter struct {
	Machine Machine
	Look    func(context.Context, Limits) Look
	Began   time.Time
	Timeout time.Duration // from Began; 0 takes one look
	Limits  Limits        // of each look
	// ConfDir, if set, is the CNI config folder. A change in it ends the wait, once a check has failed.
	ConfDir string
	// NotReady, if set, is called for each look that is not ready.
	NotReady func(look Look, isNew bool)
}

// NewWaiter returns a waiter for an ADD.
func NewWaiter(s Subject, began time.Time) *Waiter {
	w := &Waiter{
		Machine: s.Machine, Look: s.Look, Began: began, Timeout: s.Config.Timeout, Limits: LimitsOfADD(s.Config, began),
	}
	if s.Config.Source != "" {
		w.ConfDir = filepath.Dir(s.Config.Source)
	}
	return w
}

// Outcome is how a wait ended.
type Outcome struct {
	Look
	EndedForReload bool          // the runtime wants to reload its config
	Waited         time.Duration // 0 if the first look passed
	Timeout        time.Duration
}

// Wait looks until the node is ready, the time is over or ctx ends.
func (w *Waiter) Wait(ctx context.Context) Outcome { return w.wait(ctx, nil) }

// Resume goes on with the wait after a look that passed has turned out to be wrong.
func (w *Waiter) Resume(ctx context.Context, failed Look) Outcome { return w.wait(ctx, &failed) }

func (w *Waiter) wait(ctx context.Context, resumeFrom *Look) Outcome {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unlock := func() {}
	defer func() { unlock() }()
	var hasPaused bool
	var awaitsSource atomic.Bool

	loop := hnsready.Loop[Look]{Deadline: w.Began.Add(w.Timeout), NotReady: w.NotReady}
	loop.Look = func(ctx context.Context, isLast bool) Look {
		limits := w.Limits
		limits.PastFailures = isLast
		limits.MayPostponeV2 = limits.MayPostponeV2 && !hasPaused && !isLast
		return w.Look(ctx, limits)
	}
	loop.Rest = func(resting context.Context, last Look, pause time.Duration) {
		awaitsSource.Store(last.Verdict().Check == Source)
		if !hasPaused && w.ConfDir != "" {
			go cancelOnReload(ctx, cancel, w.ConfDir, w.Began, &awaitsSource)
		}
		hasPaused = true
		answer.Sleep(resting, pause)
		unlock()
		if last.Reading.Network.Networks.Asked {
			unlock = w.lockForPoll(ctx, loop.Deadline)
		}
	}

	o := Outcome{Timeout: w.Timeout}
	if resumeFrom == nil {
		o.Look = loop.Run(ctx)
	} else {
		o.Look = loop.Resume(ctx, *resumeFrom, time.Now())
	}
	o.EndedForReload = !o.Ready() && errors.Is(context.Cause(ctx), errReload)
	if hasPaused || !o.Ready() {
		o.Waited = time.Since(w.Began)
	}
	return o
}

// lockForPoll returns once it has the mutex, or at the deadline. unlock may be called more than once.
func (w *Waiter) lockForPoll(ctx context.Context, deadline time.Time) (unlock func()) {
	release, ok := w.Machine.Lock(ctx, pollLock, time.Until(deadline))
	if !ok {
		return func() {}
	}
	release = sync.OnceFunc(release)
	timer := time.AfterFunc(maxPollLockTime, release)
	return func() {
		timer.Stop()
		release()
	}
}
