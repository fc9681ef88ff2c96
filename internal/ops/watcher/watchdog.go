package watcher

import (
	"context"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

const (
	// stuckAfter is longer than any round and the pause after it, whatever HNS does.
	stuckAfter = 2 * time.Minute
	// maxAbandoned is below the number of unreturned calls at which HNS is no longer asked.
	maxAbandoned = 50
)

// job does one round of a loop. It returns the time from the start of that round to the start of the next.
type job func(context.Context) time.Duration

// watchdog runs jobs, and notices when one is stuck.
type watchdog struct {
	// stuck is closed once a round has taken too long, or too many calls have never returned.
	stuck chan struct{}
	once  sync.Once
}

func newWatchdog() *watchdog { return &watchdog{stuck: make(chan struct{})} }

func (d *watchdog) markStuck() { d.once.Do(func() { close(d.stuck) }) }

// round does a job once, and returns how long to pause before the next round.
func (d *watchdog) round(ctx context.Context, do job) time.Duration {
	timer := time.AfterFunc(stuckAfter, d.markStuck)
	defer timer.Stop()
	if answer.Abandoned.Load() >= maxAbandoned {
		d.markStuck()
	}
	began := time.Now()
	interval := do(ctx)
	return interval - time.Since(began)
}

// repeat does a job again and again, until ctx ends.
func (d *watchdog) repeat(ctx context.Context, do job) {
	for ctx.Err() == nil {
		pause := d.round(ctx, do)
		answer.Sleep(ctx, pause)
	}
}
