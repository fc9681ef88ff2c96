package hns

import (
	"context"
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Network is what either API says of a network. The rest of hnsgate uses hnsready.Network, which cannot be the
// same type: that package imports this one, and an alias would change a released name.
type Network struct {
	ID, Name, Type string
	Subnets        []netip.Prefix
	ManagementIP   netip.Addr
}

// Networks returns the networks of this name, and perhaps others. It asks v1, which takes one call.
// Unless that shows such a network complete, it also asks v2, which takes three.
func (c Client) Networks(ctx context.Context, name string) ([]Network, error) {
	listed, errV1 := c.api().NetworksV1(ctx)
	isComplete := func(n Network) bool { return n.Name == name && n.ManagementIP.IsValid() && n.Subnets != nil }
	v1IsEnough := c.TrustV1 && errV1 == nil || slices.ContainsFunc(listed, isComplete)
	if v1IsEnough || answer.IsSilence(errV1) {
		return listed, errV1
	}
	named, errV2 := c.api().NetworksV2(ctx, name)
	if errV1 == nil && errV2 != nil && !answer.IsSilence(errV2) {
		return listed, nil
	}
	onlyInV1 := slices.DeleteFunc(listed, func(n Network) bool {
		return slices.ContainsFunc(named, func(inV2 Network) bool { return inV2.ID == n.ID })
	})
	return append(named, onlyInV1...), errV2
}

// AllNetworks returns what v1 shows, followed by what v2 does. It fails if either does.
func (c Client) AllNetworks(ctx context.Context) ([]Network, error) {
	inV1, err := c.api().NetworksV1(ctx)
	if err != nil {
		return nil, err
	}
	inV2, err := c.api().NetworksV2(ctx, "")
	return append(inV1, inV2...), err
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
