package answer

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestHungCallsDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		l, back := NewSlot(), make(chan struct{})
		query := func() ([]int, error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return InSlot(ctx, l, func() ([]int, error) {
				n := calls.Add(1)
				<-back
				return []int{int(n)}, nil
			})
		}
		for range 5 {
			if _, err := query(); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatal(err)
			}
		}
		close(back)
		if got, err := query(); err != nil || got[0] != 2 {
			t.Errorf("got %v, %v; want a fresh answer from the second call", got, err)
		}
	})
}

func TestAPanicIsAnError(t *testing.T) {
	l := NewSlot()
	for range 2 {
		if _, err := InSlot(t.Context(), l, func() ([]int, error) { panic("boom") }); err == nil || !strings.Contains(err.Error(), "boom") {
			t.Errorf("got %v", err)
		}
	}
}

func TestACallThatNeverReturnsIsAbandonedUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		slot, never := NewSlot(), make(chan struct{})
		defer close(never)
		askFor := func(span time.Duration) {
			for began := time.Now(); time.Since(began) < span; {
				ctx, cancel := context.WithTimeout(t.Context(), 7*time.Second)
				_, _ = InSlot(ctx, slot, func() (int, error) {
					calls.Add(1)
					<-never
					return 0, nil
				})
				cancel()
			}
		}
		askFor(90 * time.Second)
		if calls.Load() != 2 {
			t.Errorf("%d calls in 90 s, want 2", calls.Load())
		}
		askFor(5 * time.Hour)
		if calls.Load() != maxCalls {
			t.Errorf("%d calls in 5 hours, want %d", calls.Load(), maxCalls)
		}
	})
}
