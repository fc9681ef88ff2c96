package hns

import (
	"context"
	"net/netip"
)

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
