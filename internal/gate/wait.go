package gate

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Waiter waits for one ADD, or one script.
type Waiter struct {
	// Look takes one look, and records it if later ones should know of it.
	Look  func(context.Context, Limits) Look
	Began time.Time
	// Timeout counts from Began. With 0, the waiter takes one look.
	Timeout time.Duration
	// StartsAnyway starts the pod at the timeout, whatever fails.
	StartsAnyway bool
	// Shares makes a hundred waiters ask HNS no more often than one. See [sharedLook].
	Shares bool
	// ConfDir, if set, is the CNI config folder. A change in it ends the wait, once a look has not passed.
	ConfDir string
}

// Outcome is how a wait ended.
type Outcome struct {
	Decision
	// Look is the last one, and its Limits also bound what is left to do.
	Look   Look
	Limits Limits
	// EndedForReload is set if the wait ended early, because the runtime wants to reload its config.
	EndedForReload bool
	// Waited is 0 if the first look passed.
	Waited time.Duration

	// hadTime is whether the timeout allowed more than one look.
	hadTime bool
}

// Wait looks, decides and pauses, until the pod starts or gives up. It returns within [Grace] of the timeout.
func (w Waiter) Wait(ctx context.Context) Outcome {
	deadline := w.Began.Add(w.Timeout)
	// The context waiting ends at the deadline, or earlier for a reload.
	waiting, stopWaiting := context.WithDeadline(ctx, deadline)
	defer stopWaiting()

	progress := Progress{StartsAnyway: w.StartsAnyway}
	for looks := 1; ; looks++ {
		began := time.Now()
		isLast := waiting.Err() != nil || !began.Before(deadline)
		if isLast && began.Before(deadline) && ctx.Err() == nil {
			progress.EndedForReload = true
			deadline = began
		}
		limits := Limits{Deadline: deadline, PastFiles: isLast, Shares: w.Shares && w.Timeout > recent}
		look := w.look(ctx, waiting, limits)

		usedAllTime := look.Verdict().Silent() && time.Now().After(deadline)
		progress.TimeIsUp = isLast || usedAllTime || ctx.Err() != nil
		if look.Of(progress.Failure.Check).Ready() {
			progress.Failure = hnsready.Verdict{}
		}
		decision := Decide(look, progress)
		if decision.Action != Wait {
			outcome := Outcome{Decision: decision, Look: look, Limits: limits, hadTime: w.Timeout > 0}
			outcome.EndedForReload = progress.EndedForReload && !decision.Cause.Ready()
			if looks > 1 || !decision.Cause.Ready() {
				outcome.Waited = time.Since(w.Began)
			}
			return outcome
		}

		if decision.Cause.Failed() {
			progress.Failure = decision.Cause
		}
		if looks == 1 && w.ConfDir != "" {
			go func() {
				awaitChange(waiting, w.ConfDir, w.Began)
				stopWaiting()
			}()
		}
		answer.Sleep(waiting, pauseAfter(look, time.Since(began)))
	}
}

// look takes one look. A reload cuts it short, but the deadline does not: its reads have the grace.
func (w Waiter) look(ctx, waiting context.Context, limits Limits) Look {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(waiting, func() {
		if time.Now().Before(limits.Deadline) {
			cancel()
		}
	})
	defer stopWatching()
	return w.Look(ctx, limits)
}

// pauseAfter returns the pause after a look that took so long.
func pauseAfter(look Look, took time.Duration) time.Duration {
	if look.isBorrowed() {
		return borrowerPause
	}
	return answer.PauseAfter(took)
}

// Retry goes on with a wait whose real plugin could not be started, as while its
// installer replaces it. If no time is left, the outcome is to give up for this cause.
func (w Waiter) Retry(ctx context.Context, o Outcome, cause hnsready.Verdict) Outcome {
	left := time.Until(o.Limits.Deadline)
	mayGoOn := left > 0 && ctx.Err() == nil
	if mayGoOn {
		pause, cancel := context.WithTimeout(ctx, min(left, borrowerPause))
		defer cancel()
		o.EndedForReload = awaitChange(pause, w.ConfDir, w.Began)
	}
	if mayGoOn && !o.EndedForReload {
		o = w.Wait(ctx)
	} else {
		o.Decision = Decision{Action: GiveUp, Cause: cause}
	}
	o.Waited = time.Since(w.Began)
	return o
}
