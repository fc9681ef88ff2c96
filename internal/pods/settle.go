package pods

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/process"
)

const (
	// settlePoll covers the moment between one plugin of a DEL and the next, or the record's removal.
	settlePoll = 250 * time.Millisecond
	// settleLimit is how long a DEL gets to finish.
	settleLimit = 8 * time.Second
)

// Settle drops those of the cut-off pods that were only in the middle of DEL. It waits
// for the plugins of these names that are running, since any of them may be that DEL.
// sure is false if one outlasts its patience.
func Settle(ctx context.Context, m host.Machine, cutOff []Pod, plugins []string) (left []Pod, sure bool) {
	running := func() []process.Process {
		all, _ := m.Processes() // without them the pause alone must do
		return slices.DeleteFunc(all, func(p process.Process) bool { return !slices.Contains(plugins, p.Name) })
	}
	var awaited []process.Process
	// The first polls collect plugins, and the last one comes after they have all ended.
	const collecting = 2
	for poll := 0; len(cutOff) > 0; poll++ {
		now := running()
		if poll < collecting {
			awaited = append(awaited, now...)
		}
		ended := poll >= collecting && !slices.ContainsFunc(awaited, func(p process.Process) bool { return slices.Contains(now, p) })
		time.Sleep(settlePoll)
		cutOff = slices.DeleteFunc(cutOff, func(p Pod) bool { return !p.IsAttached() })
		if ended {
			break
		} else if time.Duration(poll)*settlePoll > settleLimit || ctx.Err() != nil {
			return cutOff, len(cutOff) == 0
		}
	}
	return cutOff, true
}
