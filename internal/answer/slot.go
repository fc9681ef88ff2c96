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
type Slot struct{ current, unreturned chan struct{} }

// NewSlot returns a free slot.
func NewSlot() Slot { return Slot{make(chan struct{}, 1), make(chan struct{}, maxCalls)} }

// InSlot is [Bounded] for a call that needs the slot.
func InSlot[T any](ctx context.Context, slot Slot, read func() (T, error)) (none T, err error) {
	if !acquire(ctx, slot.unreturned) {
		return none, ctx.Err()
	}
	if !acquire(ctx, slot.current) {
		<-slot.unreturned
		return none, ctx.Err()
	}
	return Bounded(ctx, func() (T, error) {
		release := sync.OnceFunc(func() { <-slot.current })
		timer := time.AfterFunc(abandonAfter, release)
		defer func() {
			timer.Stop()
			release()
			<-slot.unreturned
		}()
		return read()
	})
}

func acquire(ctx context.Context, semaphore chan struct{}) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case semaphore <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
