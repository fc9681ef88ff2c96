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
		l, back := make(Slot, 1), make(chan struct{})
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
	l := make(Slot, 1)
	for range 2 {
		if _, err := InSlot(t.Context(), l, func() ([]int, error) { panic("boom") }); err == nil || !strings.Contains(err.Error(), "boom") {
			t.Errorf("got %v", err)
		}
	}
}
