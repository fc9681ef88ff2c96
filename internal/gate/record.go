package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
)

// Record remembers what later looks need to know of this one. It returns no error,
// because lost state never fails a pod.
func Record(ctx context.Context, m boot.Machine, l Look) {
	r, network := l.Reading, l.Reading.PodNetwork()
	if !r.Network.Networks.Known() {
		return
	}
	boot.Note(m, r.Needs.Network, func(n *boot.Notes, uptime time.Duration) {
		if r.Needs.Boot && n.FirstID == "" && !r.Network.IsUnconfirmed {
			n.FirstID = cmp.Or(network.ID, "none")
		}
		if r.Needs.RemadeByADD && l.hasLoss() {
			n.Miss(uptime)
		} else if l.Ready() || l.Of(CheckEndpoint).Ready() {
			n.Loss = nil
		}
		if l.Ready() && network.Is(r.Needs.Type) {
			n.Passed, n.PassedAt = true, uptime
		}
	})
	if r.Boot.Known() {
		_, _ = answer.Within(ctx, Grace, func() (none struct{}, err error) {
			r.Boot.Value.Record(m, network, r.Cleanup)
			return none, nil
		})
	}
}

// hasLoss reports whether the look lacks something that the real plugin may make again.
func (l Look) hasLoss() bool {
	losses := []Reason{Missing, Mismatch, LeftToPlugin}
	return slices.Contains(losses, l.Of(CheckNetwork).Reason) || slices.Contains(losses, l.Of(CheckEndpoint).Reason)
}

// RecordAfterPlugin looks again if the real plugin was left to make something. Otherwise
// nothing might see that loss end, and its time would count for the next one.
func RecordAfterPlugin(ctx context.Context, m Machine, before Look, limits Limits) {
	needs := before.Reading.Needs
	if !before.hasLoss() || !before.Ready() || !needs.RemadeByADD {
		return
	}
	after := Subject{Host: m, Boot: m, Needs: needs}.Look(ctx, limits)
	boot.Note(m, needs.Network, func(n *boot.Notes, uptime time.Duration) {
		if after.hasLoss() && n.Loss != nil { // however long the plugin took, it is the same loss
			n.Loss.Last, n.Loss.OutlastedPlugin = uptime, true
		}
	})
	Record(ctx, m, after)
}
