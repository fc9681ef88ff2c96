package gate

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// remakeTimeout is how long the agent's start-up gets to make again what was lost. If it
// is running at all it needs less, even with the node's address away for 25 s.
const remakeTimeout = 45 * time.Second

// unlessLeftToPlugin turns a failure that the real plugin may fix into a warning, once it is clear that nothing
// else will: a network that is missing or of another type, or a missing host endpoint.
func unlessLeftToPlugin(r Reading, v hnsready.Verdict) hnsready.Verdict {
	timeout := boot.Grace // start-up may still come
	if r.Pass.Passed && !r.addressIsAway() {
		timeout = remakeTimeout
	}
	switch {
	case r.Needs.MadeByADD && v.Reason == hnsready.Missing:
		v.Seen += ", so the real plugin is left to make it"
		v.Remedy = "no action is needed: the first pod's ADD makes it"
	case !r.Needs.RemadeByADD || r.Pass.LostFor < timeout:
		return v
	case r.keepsWrongType():
		v.Seen += fmt.Sprintf(", and that has lasted for %s, so pods are no longer held", timeout)
		v.Remedy = "under BGP the real plugin attaches pods to it anyway: drain the node, delete the network " +
			"and restart " + r.Needs.Agent.Name
	default:
		v.Seen += fmt.Sprintf(", and that has lasted for %s, so the real plugin is left to make it", timeout)
		v.Remedy = "see what deleted it; pods that were on a deleted network are cut off"
		if !r.Pass.Passed {
			v.Remedy = "see why the start-up of " + r.Needs.Agent.Name + " has not made it"
		}
	}
	v.State, v.Reason = hnsready.Passes, LeftToPlugin
	return v
}

// keepsWrongType reports whether the network has a type that the real plugin does not correct. Under BGP,
// Calico's replaces an overlay only if its subnet is wrong too. We cannot see that, so it still gets its chance.
func (r Reading) keepsWrongType() bool {
	network := r.PodNetwork()
	return r.Needs.Type == hnsready.L2Bridge && network.Name != "" && !network.Is(hnsready.L2Bridge)
}

// JudgeForReport is [Judge] for an operator. A fault that no longer holds pods
// still fails, if the real plugin will not fix it or has not.
func JudgeForReport(r Reading) hnsready.Verdicts {
	verdicts := Judge(r)
	for i, v := range verdicts {
		if v.Reason == LeftToPlugin && (r.Pass.StillLost || r.keepsWrongType()) {
			verdicts[i].State = hnsready.Fails
		}
	}
	return verdicts
}

// addresses returns the host's addresses that a network could be bound to.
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
