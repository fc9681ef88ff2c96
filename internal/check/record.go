package check

import (
	"context"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/boot"
)

// Record remembers what later looks need to know of this one. It cannot fail: a
// record that is not made costs what a lost one does.
func (l *Look) Record(ctx context.Context) {
	if !l.ran[HNSAnswers].found {
		return
	}
	m := l.Machine
	if l.Needs.Boot {
		boot.RecordFirstSight(m, l.Needs.Network, l.Network.ID)
	}
	if l.lost {
		boot.RecordLoss(m, l.Needs.Network)
	} else if l.Ready() && l.ran[Network].found {
		boot.RecordPass(m, l.Network)
	}
	if l.origin != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateLimit)
		defer cancel()
		_, _ = answer.Bounded(ctx, func() (struct{}, error) {
			boot.RecordOrigin(m, l.Network, *l.origin)
			return struct{}{}, nil
		})
	}
}

// OnlyHNSIsSilent reports whether nothing but HNS's silence keeps the node from being
// ready, and the network has passed in this boot. That is no evidence against the node.
func (l *Look) OnlyHNSIsSilent() bool {
	if l.Ready() || slices.ContainsFunc(l.Results, func(r Result) bool { return r.Failed() || r.Silent() && l.Row(r).Reads != HNS }) {
		return false
	}
	_, passed := boot.LastPass(l.Machine, l.Needs.Network)
	return passed
}
