package wait

import (
	"context"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
)

const (
	// HNS has no event for "management IP assigned", so it is polled. On
	// average a waiter learns of a change half this interval late.
	minPause = 50 * time.Millisecond
	// A pause is this many times as long as the query before it, so that a busy
	// HNS, or a network with thousands of routes, is asked less often.
	pausePerQuery = 4
	// A whole look is taken this often, for what a watch or a poll misses, such as
	// the target of a link.
	lookInterval = 2 * time.Second
	// However slow HNS is, or however quiet a watched file, it is read this often.
	maxPause = time.Second
)

// Pause returns how long to sleep after a query that took the given time.
func Pause(took time.Duration) time.Duration {
	return min(max(minPause, pausePerQuery*took), maxPause)
}

// sleep returns true when it is time for the next look, and false when the wait is
// over. Between looks only what is missing is polled, and only by the waiter whose turn it is.
func (w *waiter) sleep(ctx context.Context) bool {
	goOn := func() bool { return ctx.Err() == nil && time.Now().Before(w.deadline) }
	if !goOn() {
		return false
	}
	w.prepare(ctx)
	wakeBy := w.deadline
	if !w.tookLastLook {
		wakeBy = wakeBy.Add(-lastLookAhead)
	}
	until, cancel := context.WithDeadline(ctx, wakeBy)
	defer cancel()

	wake, pause := w.last.Row(w.last.Verdict()).WakesOn, Pause(w.took)
	if wake == check.FileChange {
		pause = maxPause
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
			return goOn()
		}
		before := w.polled
		if w.polled = w.poll(until, wake); w.polled == "" || w.polled != before {
			return goOn()
		}
		pause = Pause(time.Since(began))
	}
}

// prepare sets up the turn and the watches, and again when the needs change.
func (w *waiter) prepare(ctx context.Context) {
	m := w.last.Machine
	w.settling.Store(w.last.Verdict().Check == check.Source)
	if w.key == "" && w.GiveWayIn != "" {
		go w.giveWay(ctx, m)
	}
	// The key is the same for waiters whose looks would find the same.
	if key := fmt.Sprint(w.last.Needs, w.last.Paths()); key != w.key {
		w.turn.Leave()
		w.key, w.turn, w.changed = key, m.NewTurn(key), m.Watch(ctx, w.last.Paths())
	}
}

// poll is a cheap read whose answer changes when the failing check may have come
// to hold. It is empty if only a look can tell.
func (w *waiter) poll(ctx context.Context, wake check.Wake) string {
	switch wake {
	case check.AddressChange:
		return fmt.Sprint(w.last.Machine.Adapters(ctx))
	case check.NetworkChange:
		networks, err := w.last.Machine.ListNetworks(ctx)
		if err != nil {
			return ""
		}
		return fmt.Sprint(networks)
	default:
		return ""
	}
}
