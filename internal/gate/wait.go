package gate

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Waiter waits for one ADD, or one script.
type Waiter struct {
	Look         func(context.Context, Limits) Look
	Began        time.Time
	Timeout      time.Duration // from Began; 0 takes one look
	StartsAnyway bool          // at the timeout
	// Shares makes a hundred waiters ask HNS no more often than one. See [sharedLook].
	Shares bool
	// ConfDir, if set, is the CNI config folder. A change in it ends the wait, once a look has not passed.
	ConfDir string
}

// Outcome is how a wait ended.
type Outcome struct {
	Decision
	Look           Look
	Limits         Limits        // of the last look, which also bound what is left to do
	EndedForReload bool          // the runtime wants to reload its config
	Waited         time.Duration // 0 if the first look passed

	hadTime bool // to look more than once
}

// Wait looks, decides and pauses, until the pod starts or gives up. It returns within [Grace] of the timeout.
func (w Waiter) Wait(ctx context.Context) Outcome {
	deadline := w.Began.Add(w.Timeout)
	waiting, stopWaiting := context.WithDeadline(ctx, deadline) // a reload ends it too
	defer stopWaiting()
	progress := Progress{StartsAnyway: w.StartsAnyway}
	for looks := 1; ; looks++ {
		began := time.Now()
		isLast := waiting.Err() != nil || !began.Before(deadline)
		if isLast && began.Before(deadline) && ctx.Err() == nil {
			progress.EndedForReload, deadline = true, began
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
			o := Outcome{decision, look, limits, progress.EndedForReload && !decision.Cause.Ready(), 0, w.Timeout > 0}
			if looks > 1 || !decision.Cause.Ready() {
				o.Waited = time.Since(w.Began)
			}
			return o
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
		if look.isBorrowed() {
			answer.Sleep(waiting, borrowerPause)
		} else {
			answer.Sleep(waiting, answer.PauseAfter(time.Since(began)))
		}
	}
}

// look takes one. A reload cuts it short, but the deadline does not: its reads have the grace.
func (w Waiter) look(ctx, waiting context.Context, limits Limits) Look {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(waiting, func() {
		if time.Now().Before(limits.Deadline) {
			cancel()
		}
	})()
	return w.Look(ctx, limits)
}

// Retry goes on with a wait whose real plugin could not be started, as while its installer replaces it.
func (w Waiter) Retry(ctx context.Context, o Outcome, cause hnsready.Verdict) Outcome {
	if left := time.Until(o.Limits.Deadline); left > 0 && ctx.Err() == nil {
		pause, cancel := context.WithTimeout(ctx, min(left, borrowerPause))
		defer cancel()
		if o.EndedForReload = awaitChange(pause, w.ConfDir, w.Began); !o.EndedForReload {
			o = w.Wait(ctx)
			o.Waited = time.Since(w.Began)
			return o
		}
	}
	o.Decision, o.Waited = Decision{Action: GiveUp, Cause: cause}, time.Since(w.Began)
	return o
}

const folderPoll = 200 * time.Millisecond

// awaitChange returns when ctx ends or, with true, when the config folder differs from what it was at since.
// containerd then reloads its config, which needs a lock that every running ADD holds, and
// until it has that lock its status and all other pods are stuck too.
func awaitChange(ctx context.Context, dir string, since time.Time) bool {
	before := stamps(dir)
	for _, s := range before {
		if files.WrittenSince(time.Unix(0, s.modified), since) {
			return true
		}
	}
	for answer.Sleep(ctx, folderPoll) {
		if !maps.Equal(before, stamps(dir)) {
			return true
		}
	}
	return false
}

type stamp struct{ size, modified int64 }

// stamps describes dir and what is in it. The folder's own time shows renames and removals.
func stamps(dir string) map[string]stamp {
	if dir == "" {
		return nil
	}
	names := []string{"."}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	all := map[string]stamp{}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			all[name] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return all
}
