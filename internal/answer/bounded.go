// Package answer bounds reads that cannot be cancelled, and keeps what they gave as plain values.
package answer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Bounded runs read, which cannot be cancelled, on a goroutine of its own, and
// gives up on it when ctx ends. HNS can hang, and so can a file on a share.
func Bounded[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("the call crashed: %v", p)
			}
		}()
		value, err = read()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		Abandoned.Add(1)
		go func() { <-done; Abandoned.Add(-1) }()
		return none, ctx.Err()
	}
}

// Abandoned counts the reads that were given up on, and have not returned. Each keeps a thread.
var Abandoned atomic.Int64

// IsSilence reports whether err is a timeout or a cancellation, and so says nothing about the node.
func IsSilence(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// Within is [Bounded] for limit at most.
func Within[T any](ctx context.Context, limit time.Duration, read func() (T, error)) (T, error) {
	return Limited(ctx, limit, func(ctx context.Context) (T, error) { return Bounded(ctx, read) })
}

// Limited gives limit at most to a read that ends with its context.
func Limited[T any](ctx context.Context, limit time.Duration, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return read(ctx)
}

// Sleep returns after d or, with false, when ctx ends.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Hang is how long a read must have had, for its timeout to be its own fault.
const Hang = 500 * time.Millisecond

// PauseAfter returns the pause after a poll of HNS that took so long. HNS has no event for "management IP
// assigned". A busy one is asked less often, but still once a second.
func PauseAfter(took time.Duration) time.Duration {
	return min(max(4*took, 50*time.Millisecond), time.Second)
}

const (
	// A call that has not returned after this long gives up the slot. The service may be answering everybody else.
	abandonAfter = time.Minute
	// Each call that never returns keeps a thread, so there are at most this many.
	maxCalls = 60
)

// A Slot admits one call at a time, so that calls do not pile up behind one that hangs.
type Slot chan struct{}

// NewSlot returns a free slot.
func NewSlot() Slot { return make(Slot, 1) }

// InSlot is [Bounded] for a call that needs the slot.
func InSlot[T any](ctx context.Context, slot Slot, read func() (T, error)) (none T, err error) {
	for Abandoned.Load() >= maxCalls && ctx.Err() == nil {
		Sleep(ctx, time.Second)
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	select {
	case slot <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	return Bounded(ctx, func() (T, error) {
		release := sync.OnceFunc(func() { <-slot })
		defer release()
		defer time.AfterFunc(abandonAfter, release).Stop()
		return read()
	})
}
