package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// whyNoNetwork guesses from the other networks why ours is missing. It returns "" if they give no hint.
func whyNoNetwork(r Reading) string {
	if renamed := r.firstNetwork(r.isOursRenamed); renamed.Name != "" {
		return "the agent has made it under another name: set the name in the CNI config to " + renamed.Name +
			", or correct the agent's config"
	}

	nodeIP := r.Needs.NodeIP
	owners, obstacle := hnsready.AdaptersWith(r.Network.Adapters.Value, nodeIP)
	if nodeIP.IsValid() && r.Network.Adapters.Known() && len(owners) == 0 {
		return fmt.Sprintf("the node IP is %s but %s, so the agent has no adapter to make it on: "+
			"if that lasts, correct the node IP", text.Address(nodeIP), obstacle)
	}

	if occupant := r.firstNetwork(r.occupiesAdapter); occupant.Name != "" {
		return fmt.Sprintf("the %s network %s has taken the adapter: "+
			"if it is left from another set-up, delete it and restart the agent", occupant.Type, occupant.Name)
	}
	if stranger := r.firstNetwork(r.couldCarryPods); stranger.Name != "" {
		return "if " + stranger.Name + " is the pod network under another name, use that name in the CNI config; " +
			"otherwise it has taken the adapter, or the agent has not made its own yet"
	}

	placeholder := r.firstNetwork(r.isPlaceholder)
	switch {
	case placeholder.ManagementIP.IsLinkLocalUnicast():
		return fmt.Sprintf("the placeholder %s is bound to %s, so the adapter had no address: "+
			"check DHCP, then delete that network and restart the agent", placeholder.Name, placeholder.ManagementIP)
	case r.History.Notes.Passed:
		return "it was ready earlier in this boot, and has been deleted since: see what deleted it, or restart the agent"
	case placeholder.Name == "":
		return ""
	case r.History.Clock.Uptime > boot.MaxHold:
		// The placeholder stays for good, so this late it is no sign of a start-up.
		return "it has been deleted since the agent's start-up, or that has failed: check on the agent"
	}
	return "there is only the placeholder " + placeholder.Name +
		", so the agent's start-up has begun and not finished: if that lasts, check on it"
}

// firstNetwork returns the first of HNS's networks that fits, or zero.
func (r Reading) firstNetwork(fits func(hnsready.Network) bool) hnsready.Network {
	networks := r.Network.Networks.Value
	i := slices.IndexFunc(networks, fits)
	if i < 0 {
		return hnsready.Network{}
	}
	return networks[i]
}

func (r Reading) isOursRenamed(n hnsready.Network) bool {
	hasOurSubnet := n.Is("") && slices.Contains(n.Subnets, r.lease())
	return hasOurSubnet || strings.EqualFold(n.Name, r.Needs.Network)
}

// occupiesAdapter reports whether n is of another type than ours, and is bound to the adapter that ours needs.
func (r Reading) occupiesAdapter(n hnsready.Network) bool {
	if !n.ManagementIP.IsValid() || n.Is(r.Needs.Type) || n.Type == "NAT" {
		return false
	}
	return !r.Needs.NodeIP.IsValid() || r.Needs.NodeIP.Contains(n.ManagementIP)
}

func (r Reading) couldCarryPods(n hnsready.Network) bool {
	return n.Is("") && !r.isPlaceholder(n)
}

func (r Reading) isPlaceholder(n hnsready.Network) bool {
	return n.Name == r.Needs.Placeholder
}
