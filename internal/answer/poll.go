package answer

import (
	"context"
	"time"
)

// Sleep waits for d, or until ctx ends. It returns false if ctx has ended.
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
