package gate

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// BlamesAgent reports whether v finds some of the network agent's work missing.
func BlamesAgent(v hnsready.Verdict) bool {
	if !v.Failed() || v.Reason == hnsready.Unreadable {
		return false
	}
	return v.Reason == NotWritten || isOfNetwork(v.Check)
}

// Remedy says why v probably does not pass, and what to do.
func (l Look) Remedy(v hnsready.Verdict) string {
	r := l.Reading
	if ip := r.onlyLinkLocal(); ip.IsValid() && BlamesAgent(v) {
		return fmt.Sprintf("the host's only address is the link-local %s, so no network can work: "+
			"check its link and DHCP", ip)
	}

	// An absent subnet.env or nodename is mostly a symptom, and then the network says more.
	ofNetwork := l.first(isNetworkTrouble)
	if v.Reason == NotWritten && ofNetwork.Check != "" {
		return r.explainFileBy(ofNetwork)
	}

	// Before its start-up, the agent is not meant to be running.
	blamesStoppedAgent := BlamesAgent(v) && v.Reason != hnsready.Leftover && r.AgentIsStopped()
	if !blamesStoppedAgent {
		return r.remedyOf(v)
	}
	if v.Reason == NotWritten || r.isUnexplained(v) {
		return r.agentIsNotRunning()
	}
	return r.agentIsNotRunning() + "; " + r.remedyOf(v)
}

func isNetworkTrouble(v hnsready.Verdict) bool {
	return isOfNetwork(v.Check) && (v.Failed() || v.Silent())
}

// explainFileBy returns the remedy for a file that the agent has not written, from a check of the network.
func (r Reading) explainFileBy(v hnsready.Verdict) string {
	agent := r.Needs.Agent.Name
	switch {
	case r.AgentIsStopped():
		return fmt.Sprintf("%s, and %s", v.Seen, r.agentIsNotRunning())
	case r.isUnexplained(v):
		return fmt.Sprintf("%s, so %s has not got that far: find out why", v.Seen, agent)
	case v.Check == hnsready.CheckNetwork:
		return fmt.Sprintf("%s: %s", v.Seen, r.remedyOf(v))
	case v.Check == hnsready.CheckManagementIP, v.Check == hnsready.CheckInterface:
		return fmt.Sprintf("%s, so %s is stuck on that or has given up: check on it", v.Seen, agent)
	}
	return fmt.Sprintf("%s, which may be the cause: %s", v.Seen, v.Remedy)
}

// agentIsNotRunning does not say to start the agent, because its service manager may be about to.
func (r Reading) agentIsNotRunning() string {
	return r.Needs.Agent.Process + " is not running at the moment: find out why"
}

// remedyOf returns the remedy of v or, for a missing network, a better one from what else the node shows.
func (r Reading) remedyOf(v hnsready.Verdict) string {
	if r.missesNetwork(v) {
		return cmp.Or(whyNoNetwork(r), v.Remedy)
	}
	return v.Remedy
}

// isUnexplained reports whether v misses the network, and its remedy can only guess at the agent.
func (r Reading) isUnexplained(v hnsready.Verdict) bool {
	return r.missesNetwork(v) && whyNoNetwork(r) == ""
}

func (r Reading) missesNetwork(v hnsready.Verdict) bool {
	return r.HasHNS && v.Check == hnsready.CheckNetwork && v.Reason == hnsready.Missing
}

// onlyLinkLocal returns the host's address in 169.254.0.0/16 if it has no better one, as when DHCP has failed.
func (r Reading) onlyLinkLocal() netip.Addr {
	var linkLocal netip.Addr
	for _, adapter := range r.Network.Adapters.Value {
		// The adapter of the NAT network always has an address, which does not count.
		if !adapter.Up || strings.HasPrefix(adapter.Name, "vEthernet (nat)") {
			continue
		}
		for _, a := range adapter.Addrs {
			if !a.IP.Is4() {
				continue
			}
			if a.IP.IsGlobalUnicast() {
				return netip.Addr{}
			}
			if a.IP.IsLinkLocalUnicast() {
				linkLocal = a.IP
			}
		}
	}
	return linkLocal
}
