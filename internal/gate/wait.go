package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// A whole look is taken this often, for what a watch or a poll misses, such as the target of a link.
	lookInterval = 2 * time.Second
	// However quiet a watched file is, it is read this often.
	filePause = time.Second
)

// Waker is what ends a pause, and what keeps many waiters from asking HNS at once.
type Waker interface {
	Watch(ctx context.Context, paths []string) <-chan struct{}
	NewTurn(key string) lock.Turn
	ListNetworks(context.Context) ([]hns.Network, error)
	EndpointIDs(ctx context.Context, name string) ([]string, error)
}

// Waiter runs [hnsready.Loop] for one ADD or one script. On a ready node that is one look, and nothing is watched.
type Waiter struct {
	Machine Machine
	Look    func(context.Context, Limits) Look
	Began   time.Time
	Timeout time.Duration // from Began; 0 takes one look
	Limits  Limits        // of each look
	// GiveWayIn, if set, is a folder. A change in it ends the wait, once a check has failed.
	GiveWayIn string
	// NotReady, if set, is that of the loop.
	NotReady func(look Look, isNew bool)

	turn     lock.Turn
	key      string // of turn and changed; empty until the first pause
	changed  <-chan struct{}
	polled   string
	settling atomic.Bool // see giveWay
}

// NewWaiter returns a waiter for an ADD of s that began then.
func NewWaiter(s Subject, began time.Time) *Waiter {
	w := &Waiter{Machine: s.Machine, Began: began, Timeout: s.Config.Timeout, Limits: LimitsOfADD(s.Config, began)}
	w.Look = func(ctx context.Context, limits Limits) Look {
		look := s.Look(ctx, limits)
		s.Source = nil
		return look
	}
	if s.Config.Source != "" {
		w.GiveWayIn = filepath.Dir(s.Config.Source)
	}
	return w
}

// Outcome is how a wait ended.
type Outcome struct {
	Look
	GaveWay bool          // the runtime wants to reload its config
	Waited  time.Duration // 0 if the first look passed
	Timeout time.Duration
}

// Wait looks until the node is ready, the time is over or ctx ends.
func (w *Waiter) Wait(ctx context.Context) Outcome { return w.run(ctx, hnsready.Loop[Look].Run) }

// WaitOn goes on with the wait from a look that has since been found wanting.
func (w *Waiter) WaitOn(ctx context.Context, failed Look) Outcome {
	time.Sleep(2 * hnsready.Pause(0)) // a new watch wakes at once, so a caller that keeps coming back would spin
	return w.run(ctx, func(loop hnsready.Loop[Look], ctx context.Context) Look {
		return loop.Resume(ctx, failed, time.Now())
	})
}

func (w *Waiter) run(ctx context.Context, run func(hnsready.Loop[Look], context.Context) Look) Outcome {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.turn, w.key = lock.NoTurn{}, ""
	defer func() { w.turn.Leave() }()

	look := run(hnsready.Loop[Look]{
		Deadline: w.Began.Add(w.Timeout),
		NotReady: w.NotReady,
		Look: func(ctx context.Context, isLast bool) Look {
			limits := w.Limits
			limits.PastFailures = isLast
			return w.Look(ctx, limits)
		},
		Rest: func(resting context.Context, last Look, pause time.Duration) {
			if w.key == "" && w.GiveWayIn != "" {
				go w.giveWay(ctx, cancel)
			}
			w.prepare(ctx, last)
			w.rest(resting, last, pause)
		},
	}, ctx)

	o := Outcome{Look: look, Timeout: w.Timeout, GaveWay: !look.Ready() && errors.Is(context.Cause(ctx), errReload)}
	if w.key != "" || !look.Ready() {
		o.Waited = time.Since(w.Began)
	}
	return o
}

// prepare sets up the turn and the watches, and again when the needs change.
func (w *Waiter) prepare(ctx context.Context, last Look) {
	w.settling.Store(last.Verdict().Check == Source)
	needs := last.Reading.Needs
	paths := append([]string{last.Config.Source, needs.SubnetFile, needs.NodenameFile}, needs.Files...)
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	// The key is the same for waiters whose looks would find the same.
	if key := fmt.Sprint(needs, paths); key != w.key {
		w.turn.Leave()
		w.key, w.turn, w.changed = key, w.Machine.NewTurn(key), w.Machine.Watch(ctx, paths)
	}
}

// rest returns when it is time for a look. Until then only what is missing is polled, and
// only by the waiter whose turn it is.
func (w *Waiter) rest(ctx context.Context, last Look, pause time.Duration) {
	failing := last.Verdict().Check
	if slices.Contains([]hnsready.Check{Source, Files, SubnetFile, Nodename}, failing) {
		pause = filePause
	}
	for due := time.Now().Add(lookInterval); ; {
		select {
		case <-w.changed:
			due = time.Time{}
		case <-time.After(pause):
		case <-ctx.Done():
		}
		w.turn.Take(ctx)
		began, before := time.Now(), w.polled
		if ctx.Err() != nil || !began.Before(due) {
			return
		}
		w.polled = w.poll(ctx, failing, last.Reading.Needs.Network)
		if w.polled == "" || w.polled != before {
			return
		}
		pause = hnsready.Pause(time.Since(began))
	}
}

// poll is one read whose answer changes when the failing check may have come
// to hold, and does not grow with the cluster. It is empty if only a look can tell.
func (w *Waiter) poll(ctx context.Context, failing hnsready.Check, network string) string {
	switch failing {
	case hnsready.CheckInterface, hnsready.CheckNodeIP:
		return fingerprint(w.Machine.Adapters(ctx))
	case hnsready.CheckNetwork, hnsready.CheckBoot:
		return fingerprint(w.Machine.NetworkIDs(ctx, network))
	case hnsready.CheckEndpoint:
		return fingerprint(w.Machine.EndpointIDs(ctx, network+"_ep"))
	case hnsready.CheckManagementIP: // such a network has no routes yet
		return fingerprint(w.Machine.ListNetworks(ctx))
	}
	return ""
}

func fingerprint[T any](values []T, err error) string {
	if err != nil {
		return ""
	}
	return fmt.Sprint(values)
}
