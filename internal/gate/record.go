package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Record remembers what later looks need to know of this one. It returns no error,
// because lost state never fails a pod.
func Record(ctx context.Context, m boot.Machine, l Look) {
	r, network := l.Reading, l.Reading.PodNetwork()
	if !r.Network.Networks.Asked || l.isBorrowed {
		return
	}
	cause := l.Verdict()
	boot.Note(m, r.Needs.Network, func(n *boot.Notes, uptime time.Duration) {
		if !r.CleanupIsSilent {
			n.SetCleanup(r.Cleanup, uptime)
		}
		if !r.Network.Networks.Known() {
			return
		}
		if r.Needs.Boot && n.FirstID == "" && !r.Network.IsUnconfirmed {
			n.FirstID = cmp.Or(network.ID, "none")
		}
		if r.Needs.RemadeByADD && l.hasLoss() {
			n.Miss(uptime)
		} else if cause.Ready() || l.Of(hnsready.CheckEndpoint).Ready() {
			n.Loss = nil
		}
		if cause.Failed() && isOfNetwork(cause.Check) {
			n.Failed, n.FailedAt = cause.Check, uptime
		} else if cause.Ready() || l.Of(n.Failed).Ready() {
			n.Failed, n.FailedAt = "", 0
		}
		n.Passed = n.Passed || cause.Ready() && network.Is(r.Needs.Type)
	})
	if r.Boot.Known() {
		_, _ = answer.Within(ctx, Grace, func() (none struct{}, err error) {
			r.Boot.Value.Record(m, network, r.Cleanup, r.holdLeft() > 0)
			return none, nil
		})
	}
}

func (l Look) hasLoss() bool { return slices.ContainsFunc(l.Verdicts, isLoss) }

// RecordAfterPlugin looks again if the real plugin was left to make something. Otherwise
// nothing might see that loss end, and its time would count for the next one.
func RecordAfterPlugin(ctx context.Context, m Machine, before Look, limits Limits) {
	needs := before.Reading.Needs
	if !before.hasLoss() || !before.Ready() || !needs.RemadeByADD {
		return
	}
	after := Subject{Machine: m, Needs: needs}.Look(ctx, limits)
	boot.Note(m, needs.Network, func(n *boot.Notes, uptime time.Duration) {
		if after.hasLoss() && n.Loss != nil { // however long the plugin took, it is the same loss
			n.Loss.Last, n.Loss.OutlastedPlugin = uptime, true
		}
	})
	Record(ctx, m, after)
}
