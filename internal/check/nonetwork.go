package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// placeholder is the network that Calico and flannel's scripts make first, to bind the adapter.
	placeholder = "External"
	// maxListed keeps a message short on a node with many networks.
	maxListed = 4
)

// otherNetworks lists what HNS has in place of the wanted network, those that can carry pods first.
func (l *Look) otherNetworks() string {
	var forPods, rest []string
	for _, n := range l.Networks() {
		if n.Is("") {
			forPods = append(forPods, n.String())
		} else {
			rest = append(rest, n.String())
		}
	}
	if all := slices.Concat(forPods, rest); all != nil {
		return ", only " + text.ListSome(all, maxListed, ", ")
	}
	return ""
}

const notMadeYet = "the node's network agent has not made it: read its log"

// whyNoNetwork draws the conclusion from what is there, if there is one.
func (l *Look) whyNoNetwork(ctx context.Context) string {
	find := func(fits func(hnsready.Network) bool) hnsready.Network {
		if i := slices.IndexFunc(l.Networks(), fits); i >= 0 {
			return l.Networks()[i]
		}
		return hnsready.Network{}
	}
	lease, nodeIP := l.Needs.Subnet.Masked(), l.Needs.NodeIP
	if n := find(func(n hnsready.Network) bool {
		return strings.EqualFold(n.Name, l.Needs.Network) || n.Is("") && slices.Contains(n.Subnets, lease)
	}); n.Name != "" {
		return fmt.Sprintf("the agent has made it under another name: name the CNI config %s, or correct the agent's config", n.Name)
	}
	if nodeIP.IsValid() {
		adapters, err := l.Adapters(ctx)
		if holders, obstacle := holding(adapters, nodeIP); err == nil && len(holders) == 0 {
			return fmt.Sprintf("the node IP is %s but %s, so the agent has no adapter to make it on: if that lasts, correct the node IP", describeIP(nodeIP), obstacle)
		}
	}
	if n := find(func(n hnsready.Network) bool {
		return n.ManagementIP.IsValid() && !n.Is(l.Needs.Type) && n.Type != "NAT" && (!nodeIP.IsValid() || nodeIP.Contains(n.ManagementIP))
	}); n.Name != "" {
		return fmt.Sprintf("the %s network %s has taken the adapter: if it is left from another set-up, delete it and restart the agent", n.Type, n.Name)
	}
	if n := find(func(n hnsready.Network) bool { return n.Is("") && n.Name != placeholder }); n.Name != "" {
		return fmt.Sprintf("if %s is the pod network under another name, name the CNI config so; otherwise it has taken the adapter, or the agent has not made its own yet", n.Name)
	}
	if find(func(n hnsready.Network) bool { return n.Name == placeholder }).Name != "" {
		return "there is only the placeholder " + placeholder + ", so the agent's start-up has begun and not finished: read its log"
	}
	return notMadeYet
}
