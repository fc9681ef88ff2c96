package gate

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// handOverAfter is how long the agent's start-up gets to make anew what was lost. If it
// is running at all it needs less, even with the node's address away for 25 s.
const handOverAfter = 45 * time.Second

// unlessHandedOver turns a missing network or host endpoint into a warning, once
// it is clear that nothing but the real plugin is going to make it.
func unlessHandedOver(r Reading, v hnsready.Verdict) hnsready.Verdict {
	ip := r.Pass.LastIP
	holders, _ := hnsready.Holding(r.Network.Adapters.Value, cmp.Or(r.Needs.NodeIP, netip.PrefixFrom(ip, ip.BitLen())))
	switch {
	case r.Needs.MadeByADD:
		v.Seen += ", so the real plugin is left to make it"
		v.Remedy = "nothing: the first pod makes it"
	case r.Needs.MendedByADD && r.Pass.Passed && r.Pass.LostFor >= handOverAfter && len(holders) > 0:
		v.Seen += fmt.Sprintf(", and has not come back in %s, so the real plugin is left to make it", handOverAfter)
		v.Remedy = "see what deleted it; pods that were on a deleted network are cut off"
	default:
		return v
	}
	v.State, v.Reason = hnsready.Holds, HandedOver
	return v
}

// Record remembers what later looks need to know of this one. It cannot fail: a
// record that is not made costs what a lost one does.
func Record(ctx context.Context, m boot.Memory, r Reading) {
	if !r.Network.Networks.Known() {
		return
	}
	network, verdicts := r.PodNetwork(), Judge(r)
	if r.Needs.Boot {
		boot.RecordFirstSight(m, r.Needs.Network, network.ID)
	}
	isLost := func(check hnsready.Check) bool {
		return verdicts.Of(check).Reason == hnsready.Missing || verdicts.Of(check).Reason == HandedOver
	}
	if r.Needs.MendedByADD && r.Pass.Passed && (isLost(hnsready.CheckNetwork) || isLost(hnsready.CheckEndpoint)) {
		boot.RecordLoss(m, r.Needs.Network)
	} else if verdicts.Verdict().Ready() && network.Is(r.Needs.Type) {
		boot.RecordPass(m, network)
	}
	if r.Boot.Known() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stateLimit)
		defer cancel()
		_, _ = answer.Bounded(ctx, func() (none struct{}, err error) {
			r.Boot.Value.Record(m, network, r.Needs.Markers)
			return none, nil
		})
	}
}

// OnlyHNSIsSilent reports whether nothing but HNS's silence keeps the node from being
// ready, and the network has passed in this boot. That is no evidence against the node.
func (l Look) OnlyHNSIsSilent() bool {
	for _, v := range l.Verdicts {
		asksHNS := v.Check == hnsready.CheckHNS || v.Check == hnsready.CheckEndpoint
		if v.Failed() || v.Silent() && !asksHNS {
			return false
		}
	}
	return !l.Ready() && l.Reading.Pass.Passed
}
