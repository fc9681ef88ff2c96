package replay

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// modelAPI is the simulator behind hnsgate's own client, in the place of hcsshim, which needs Windows.
// It makes as many calls as hcsshim would. Only hnsgate gets its lies: the real plugins see the truth.
type modelAPI struct{ v *virtual }

// callsPerObject is what v2 takes after its list of IDs: one call opens an object, and one reads it.
const callsPerObject = 2

func (a modelAPI) networks(name string) (networks []hnsready.Network) {
	for _, n := range a.v.hns.Networks() {
		ip, _ := netip.ParseAddr(n.ManagementIP)
		if name == "" || n.Name == name {
			networks = append(networks, hnsready.Network{
				ID: n.ID, Name: n.Name, Type: hnsready.Type(n.Type), Subnets: []netip.Prefix{netip.MustParsePrefix(n.Subnet)}, ManagementIP: ip,
			})
		}
	}
	return networks
}

// Networks costs what it does on Windows: one call to v1 and, unless that shows the network complete, those to v2.
func (v *virtual) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	a := modelAPI{v}
	if err := v.calls(ctx, 1); err != nil {
		return nil, err
	}
	if named := a.networks(name); len(named) > 0 && named[0].ManagementIP.IsValid() && !v.lies(noNetworkV1) {
		return a.networks(""), nil
	}
	if err := v.calls(ctx, 1+callsPerObject*len(a.networks(name))); err != nil {
		return nil, err
	}
	return a.networks(""), nil
}

// endpoints is one call, with the lies that concern its API.
func (a modelAPI) endpoints(ctx context.Context, empty, broken, late lie) (endpoints []hns.Endpoint, err error) {
	if err := a.v.calls(ctx, 1); err != nil || a.v.lies(empty) {
		return nil, err
	}
	if a.v.lies(broken) {
		return nil, errors.New(string(broken))
	}
	sim := a.v.hns
	if a.v.lies(late) {
		sim = a.v.earlier.Load()
	}
	for _, e := range sim.Endpoints() {
		endpoints = append(endpoints, hns.Endpoint{ID: e.ID, Name: e.Name, NetworkID: e.NetworkID, State: 3})
	}
	return endpoints, nil
}

func (a modelAPI) EndpointsV1(ctx context.Context) ([]hns.Endpoint, error) {
	return a.endpoints(ctx, emptyV1, brokenV1, lateV1)
}

func (a modelAPI) EndpointV1(ctx context.Context, id string) (hns.Endpoint, error) {
	all, err := a.EndpointsV1(ctx)
	if i := slices.IndexFunc(all, func(e hns.Endpoint) bool { return e.ID == id }); i >= 0 {
		return all[i], nil
	}
	return hns.Endpoint{}, cmp.Or(err, hns.ErrNotFound)
}

func (a modelAPI) EndpointsV2(ctx context.Context, name string) ([]hns.Endpoint, error) {
	all, err := a.endpoints(ctx, emptyV2, brokenV2, lateV2)
	named := slices.DeleteFunc(all, func(e hns.Endpoint) bool { return e.Name != name })
	if err := cmp.Or(err, a.v.calls(ctx, callsPerObject*len(named))); err != nil {
		return nil, err
	}
	return named, nil
}

func (a modelAPI) RoutingV2(ctx context.Context, _ string) (hns.Routing, error) {
	subnet, address := hnssim.Peer(0)
	route := hns.Route{Subnet: netip.MustParsePrefix(subnet), Node: netip.MustParseAddr(address)}
	return hns.Routing{Routes: []hns.Route{route}}, a.v.calls(ctx, 1+callsPerObject)
}

func (a modelAPI) LoadBalancerV1(ctx context.Context, _ string) (hns.LoadBalancer, error) {
	dns := hns.Frontend{VIP: netip.MustParseAddr(node.DNS), Protocol: 17, Port: 53}
	return hns.LoadBalancer{ID: "dns", Frontends: []hns.Frontend{dns}}, a.v.calls(ctx, 1)
}

func (a modelAPI) LoadBalancersV1(ctx context.Context) ([]hns.LoadBalancer, error) {
	dns, err := a.LoadBalancerV1(ctx, "")
	return []hns.LoadBalancer{dns}, err
}
