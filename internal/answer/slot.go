package answer

import (
	"context"
	"sync"
	"time"
)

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

// InSlot waits for the slot, and then runs read as [Bounded] does. It returns what read gives, or the error of ctx.
func InSlot[T any](ctx context.Context, slot Slot, read func() (T, error)) (T, error) {
	var none T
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
		timer := time.AfterFunc(abandonAfter, release)
		defer timer.Stop()
		return read()
	})
}
