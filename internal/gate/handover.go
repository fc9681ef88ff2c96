package gate

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// handOverAfter is how long the agent's start-up gets to make anew what was lost. If it
// is running at all it needs less, even with the node's address away for 25 s.
const handOverAfter = 45 * time.Second

// unlessHandedOver turns a fault that the real plugin mends into a warning, once it is clear that nothing
// else will: a network that is missing or of another type, or a missing host endpoint.
func unlessHandedOver(r Reading, v hnsready.Verdict) hnsready.Verdict {
	patience := boot.Grace // start-up may still come
	if r.Pass.Passed && !r.addressIsAway() {
		patience = handOverAfter
	}
	switch {
	case r.Needs.MadeByADD && v.Reason == hnsready.Missing:
		v.Seen += ", so the real plugin is left to make it"
		v.Remedy = "nothing: the first pod makes it"
	case r.Needs.MendedByADD && r.Pass.LostFor >= patience:
		v.Seen += fmt.Sprintf(", and that has lasted for %s, so the real plugin is left to make it", patience)
		v.Remedy = "see what deleted it; pods that were on a deleted network are cut off"
		if !r.Pass.Passed {
			v.Remedy = "see why the start-up of " + r.Needs.Agent.Name + " has not made it"
		}
	default:
		return v
	}
	v.State, v.Reason = hnsready.Holds, HandedOver
	return v
}

// addresses returns those of the host that a network could be bound to.
func (r Reading) addresses() (all []netip.Addr) {
	for _, adapter := range r.Network.Adapters.Value {
		for _, a := range adapter.Addrs {
			if adapter.Up && a.Flaw == "" && a.IP.Is4() && a.IP.IsGlobalUnicast() {
				all = append(all, a.IP)
			}
		}
	}
	return all
}

// addressIsAway reports whether the address that the network last had is gone, and none has come in its
// place. That is how the node looks while a start-up deletes or makes a network.
func (r Reading) addressIsAway() bool {
	isBackOrNew := func(ip netip.Addr) bool { return ip == r.Pass.LastIP || !slices.Contains(r.Pass.Addresses, ip) }
	return r.Network.Adapters.Known() && !slices.ContainsFunc(r.addresses(), isBackOrNew)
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
	if r.Needs.MendedByADD {
		recordLoss(m, r, verdicts)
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

func recordLoss(m boot.Memory, r Reading, verdicts hnsready.Verdicts) {
	isLost, isKnown := false, true
	for _, v := range []hnsready.Verdict{verdicts.Of(hnsready.CheckNetwork), verdicts.Of(hnsready.CheckEndpoint)} {
		isLost = isLost || v.Reason == hnsready.Missing || v.Reason == hnsready.Mismatch || v.Reason == HandedOver
		isKnown = isKnown && v.Reason == ""
	}
	if isLost || isKnown {
		boot.RecordLoss(m, r.Needs.Network, isLost)
	}
}

// IsOnlySlow reports whether nothing but silence keeps the node from being ready, and there is evidence
// for the network: HNS has just shown a sound one or, if HNS itself is silent, one has passed in this boot.
func (l Look) IsOnlySlow() bool {
	if !l.Verdict().Silent() {
		return false
	}
	isSound, onlyHNSIsSilent := l.Of(hnsready.CheckHNS).Ready(), true
	for _, v := range l.Verdicts {
		switch v.Check {
		case hnsready.CheckHNS, hnsready.CheckEndpoint:
		case hnsready.CheckBoot: // a network that may be a leftover is not sound
			isSound = isSound && v.Ready()
		default:
			onlyHNSIsSilent = onlyHNSIsSilent && !v.Silent()
		}
	}
	return isSound || onlyHNSIsSilent && l.Reading.Pass.Passed
}
