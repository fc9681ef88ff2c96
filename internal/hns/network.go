package hns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Type is the kind of an HNS network.
type Type string

// The types that carry pods.
const (
	Overlay  Type = "Overlay"
	L2Bridge Type = "L2Bridge"
)

// Network is what either API says of a network.
type Network struct {
	ID, Name     string
	Type         Type
	Subnets      []netip.Prefix
	ManagementIP netip.Addr // zero until HNS has bound the network to an adapter
}

// Is reports whether n has this type, or with "" either that carries pods.
// An L2Tunnel passes for an L2Bridge, as it does in win-bridge.
func (n Network) Is(kind Type) bool {
	if kind == "" {
		return n.Is(Overlay) || n.Is(L2Bridge)
	}
	is := func(kind Type) bool { return strings.EqualFold(string(n.Type), string(kind)) }
	return is(kind) || kind == L2Bridge && is("L2Tunnel")
}

// String is the network as an operator would look for it.
func (n Network) String() string {
	text := n.Name + " (" + string(n.Type)
	for _, subnet := range n.Subnets {
		text += ", " + subnet.String()
	}
	if n.ManagementIP.IsValid() {
		text += ", on " + n.ManagementIP.String()
	}
	return text + ")"
}

// Networks returns the networks of this name, and perhaps others. It asks v1, which takes one call.
// Unless that shows such a network complete, it also asks v2, which takes three. With [ErrUnconfirmed]
// it still returns what the one API has shown.
func (c Client) Networks(ctx context.Context, name string) ([]Network, error) {
	listed, errV1 := c.api().NetworksV1(ctx)
	isComplete := func(n Network) bool { return n.Name == name && n.ManagementIP.IsValid() && n.Subnets != nil }
	if slices.ContainsFunc(listed, isComplete) || answer.IsSilence(errV1) {
		return listed, errV1
	}
	found, errV2 := c.api().NetworksV2(ctx, name)
	if answer.IsSilence(errV2) || errV1 != nil && errV2 != nil {
		return nil, errV2
	}
	for _, n := range listed {
		if !slices.ContainsFunc(found, func(inV2 Network) bool { return inV2.ID == n.ID }) {
			found = append(found, n)
		}
	}
	if slices.ContainsFunc(found, func(n Network) bool { return n.Name == name }) {
		return found, nil
	}
	return found, unconfirmed(cmp.Or(errV1, errV2))
}

// Routing is the VXLAN set-up of an overlay.
type Routing struct {
	VNI    uint32 // 0 if HNS does not say
	Routes []Route
}

// Route sends the traffic for another node's pods to that node.
type Route struct {
	Subnet netip.Prefix
	Node   netip.Addr
	VNI    uint32
}

// Routing returns how an overlay reaches the other nodes.
func (c Client) Routing(ctx context.Context, networkID string) (Routing, error) {
	return c.api().RoutingV2(ctx, networkID)
}
