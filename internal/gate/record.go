package gate

import (
	"context"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Record remembers what later looks need to know of this one. It returns no error,
// because lost state never fails a pod.
func Record(ctx context.Context, m boot.Memory, r Reading) {
	if !r.Network.Networks.Known() {
		return
	}
	network, verdicts := r.PodNetwork(), Judge(r)
	if r.Needs.Boot {
		boot.RecordFirstSight(m, r.Needs.Network, network.ID)
	}
	if isLost, isKnown := lossIn(verdicts); r.Needs.RemadeByADD && isKnown {
		boot.RecordLoss(m, r.Needs.Network, isLost)
	}
	if verdicts.Verdict().Ready() && network.Is(r.Needs.Type) {
		boot.RecordPass(m, network, r.addresses())
	}
	if r.Boot.Known() {
		_, _ = answer.Within(ctx, stateLimit, func() (none struct{}, err error) {
			r.Boot.Value.Record(m, network, r.Needs.Markers)
			return none, nil
		})
	}
}

// lossIn reports whether a look lacks something that the real plugin may make again.
func lossIn(verdicts hnsready.Verdicts) (isLost, isKnown bool) {
	network, endpoint := verdicts.Of(hnsready.CheckNetwork), verdicts.Of(hnsready.CheckEndpoint)
	losses := []hnsready.Reason{hnsready.Missing, hnsready.Mismatch, LeftToPlugin}
	isLost = slices.Contains(losses, network.Reason) || slices.Contains(losses, endpoint.Reason)
	return isLost, isLost || network.Reason == "" && endpoint.Reason == ""
}

// RecordAfterPlugin looks again if the real plugin was left to make something. Otherwise
// nothing might see that loss end, and its time would count for the next one.
func (s Subject) RecordAfterPlugin(ctx context.Context, before Look) {
	if wasLost, _ := lossIn(before.Verdicts); !wasLost || !before.Ready() || !before.Reading.Needs.RemadeByADD {
		return
	}
	after := s.Look(ctx, PerQuery(LookLimit))
	if isLost, _ := lossIn(after.Verdicts); isLost {
		boot.RecordStillLost(s.Machine, after.Reading.Needs.Network)
	}
	Record(ctx, s.Machine, after.Reading)
}
