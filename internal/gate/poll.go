package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// A whole look is taken this often, for what a watch or a peek misses, such as
// the target of a link.
const lookInterval = time.Second

// rest returns true when it is time for the next look, and false when the wait is
// over. A whole look is due once in a while. In between, only what is missing is polled.
func (w *waiter) rest(ctx context.Context) bool {
	until := ctx
	if !w.surveyed {
		var cancel context.CancelFunc
		until, cancel = context.WithDeadline(ctx, w.surveyAt)
		defer cancel()
	}
	peek, pause := w.peeker(), hnsready.Pause(w.took)
	if peek == nil {
		pause = lookInterval
	}
	for due := time.Now().Add(lookInterval); ; {
		select {
		case <-w.changed:
			due = time.Time{}
		case <-time.After(pause):
		case <-until.Done():
		}
		w.turn.Take(until)
		began := time.Now()
		if until.Err() != nil || !began.Before(due) {
			return ctx.Err() == nil
		}
		before := w.peeked
		if w.peeked = peek(until); w.peeked == "" || w.peeked != before {
			return ctx.Err() == nil
		}
		pause = hnsready.Pause(time.Since(began))
	}
}

// peeker returns a cheap read whose answer changes when the failing check may have
// come to hold, or is empty if it cannot tell. For a file, which is watched, there is none.
func (w *waiter) peeker() func(context.Context) string {
	switch check := w.report.Verdict().Check; {
	case check == config.CheckSource, check == config.CheckFiles, check == config.CheckSubnetFile, check == config.CheckNodename:
		return nil
	case !w.Host.HasHNS:
	case check == hnsready.CheckInterface, check == hnsready.CheckNodeIP:
		return w.Host.Addresses
	case check == hnsready.CheckNetwork, check == hnsready.CheckManagementIP:
		return func(ctx context.Context) string {
			networks, err := w.Host.Networks(ctx, w.report.Needs.HNS.Network)
			return fmt.Sprint(networks, err)
		}
	}
	return func(context.Context) string { return "" }
}

// key is the same for waiters whose looks would find the same.
func (w *waiter) key() string {
	return fmt.Sprintf("%v %v %v", w.report.Needs.HNS.Network, w.Config.Needs(), w.Config.Settings)
}

func (w *waiter) watched() []string {
	paths := append([]string{w.Config.Source, w.report.Needs.SubnetFile, w.report.Needs.NodenameFile}, w.Config.Files...)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
