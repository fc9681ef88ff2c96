package lock

import (
	"context"
	"testing"
	"time"
)

// take takes a turn, and keeps it until the test ends.
func take(t *testing.T, key string) *slotTurn {
	turn := Node{}.NewTurn(key).(*slotTurn)
	turn.Take(t.Context())
	t.Cleanup(turn.Leave)
	return turn
}

func TestAHungHolderKeepsOnlyItsOwnSlot(t *testing.T) {
	if first, second := take(t, t.Name()).slot, take(t, t.Name()).slot; second <= first {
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
	takeAndLeave := func() time.Duration {
		turn := take(t, t.Name())
		turn.Leave()
		return turn.slot
	}
	if !sharesSlot(func() (a, b time.Duration) { return takeAndLeave(), takeAndLeave() }) {
		t.Error("the second waiter always had to wait for a new slot")
	}
}

func TestOtherKeysDoNotWait(t *testing.T) {
	key := t.Name()
	if !sharesSlot(func() (a, b time.Duration) { key += "+"; return take(t, key+"a").slot, take(t, key+"b").slot }) {
		t.Error("a waiter always waited for another key")
	}
}

func TestTakeEndsWithItsContext(t *testing.T) {
	held := take(t, t.Name()).slot
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	turn := Node{}.NewTurn(t.Name()).(*slotTurn)
	defer turn.Leave()
	if turn.Take(ctx); turn.release != nil && turn.slot == held {
		t.Error("two hold one slot")
	}
}
