package hnsready

import (
	"context"
	"errors"
	"time"
)

const (
	// HNS has no event for "management IP assigned", so it is polled. On
	// average a waiter learns of a change half this interval late.
	minPause = 50 * time.Millisecond
	// However slow HNS is, it is asked this often.
	maxPause = time.Second
	// A pause is this many times as long as the look before it, so that a busy
	// HNS, or a network with thousands of routes, is asked less often.
	pausePerLook = 4
	// A quiet HNS answers within 20 ms. One silent for this long is the cause
	// of a failed wait, and not just caught by the deadline.
	stalled = 500 * time.Millisecond
)

// Pause returns how long [Wait] rests after a look that took the given time.
// It is for callers that run [Inspect] in a loop of their own.
func Pause(look time.Duration) time.Duration {
	return min(max(minPause, pausePerLook*look), maxPause)
}

// Interrupted reports whether v says only that the context ended early in a look
// that took the given time. The verdict before it is then the one to report.
func (v Verdict) Interrupted(look time.Duration) bool {
	return look < stalled && ended(v.Err)
}

func ended(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}
