package turn

import (
	"context"
	"testing"
	"time"
)

// take takes a turn on a thread of its own, and keeps it until the test ends or leave is closed.
func take(t *testing.T, key string, leave <-chan struct{}) (slot time.Duration) {
	got := make(chan time.Duration)
	go func() {
		turn := New(key)
		turn.Take(t.Context())
		got <- turn.slot
		select {
		case <-leave:
		case <-t.Context().Done():
		}
		turn.Leave()
	}()
	return <-got
}

func TestAHungHolderKeepsOnlyItsOwnSlot(t *testing.T) {
	if first, second := take(t, t.Name(), nil), take(t, t.Name(), nil); second <= first {
		t.Errorf("slot %s was held, and then slot %s", first, second)
	}
}

// sharesSlot tries a few times, as a slot may end between two takes.
func sharesSlot(takeTwo func() (a, b time.Duration)) bool {
	for range 3 {
		if a, b := takeTwo(); a == b {
			return true
		}
	}
	return false
}

func TestATurnIsPassedOn(t *testing.T) {
	left := make(chan struct{})
	close(left)
	if !sharesSlot(func() (a, b time.Duration) { return take(t, t.Name(), left), take(t, t.Name(), left) }) {
		t.Error("the second waiter always had to wait for a new slot")
	}
}

func TestOtherKeysDoNotWait(t *testing.T) {
	key := t.Name()
	if !sharesSlot(func() (a, b time.Duration) { key += "+"; return take(t, key+"a", nil), take(t, key+"b", nil) }) {
		t.Error("a waiter always waited for another key")
	}
}

func TestTakeEndsWithItsContext(t *testing.T) {
	held := take(t, t.Name(), nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	turn := New(t.Name())
	defer turn.Leave()
	if turn.Take(ctx); turn.mutex != 0 && turn.slot == held {
		t.Error("two hold one slot")
	}
}
