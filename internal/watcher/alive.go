package watcher

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// stuckAfter is longer than any round and the pause after it, whatever HNS does.
const stuckAfter = 2 * time.Minute

// CheckAlive fails if the node's watcher is that of this pod, and is stuck. One that waits for another is not.
func CheckAlive(ctx context.Context, m Machine, pod string) error {
	id, running := Running(ctx, m)
	if still := m.Clock().Uptime - id.Heartbeat; running && id.Pod == pod && id.Heartbeat > 0 && still > stuckAfter {
		return fmt.Errorf("the watcher, %s, has been stuck for %s", id, text.Round(still))
	}
	return nil
}

// beat keeps the heartbeat until ctx ends.
func (w *Watcher) beat(ctx context.Context, self Identity, rounds []*shared[time.Duration]) {
	const interval = 10 * time.Second
	for answer.Sleep(ctx, interval) {
		self.Heartbeat = math.MaxInt64
		for _, round := range rounds {
			self.Heartbeat = min(self.Heartbeat, round.get())
		}
		self.publish(w.Machine)
	}
}
