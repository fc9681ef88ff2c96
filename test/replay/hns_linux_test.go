package replay

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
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

func (a modelAPI) ListEndpoints(ctx context.Context) ([]hns.Endpoint, error) {
	return a.endpoints(ctx, emptyV1, brokenV1, lateV1)
}

func (a modelAPI) Endpoint(ctx context.Context, id string) (hns.Endpoint, error) {
	all, err := a.ListEndpoints(ctx)
	if i := slices.IndexFunc(all, func(e hns.Endpoint) bool { return e.ID == id }); i >= 0 {
		return all[i], nil
	}
	return hns.Endpoint{}, cmp.Or(err, hns.ErrNotFound)
}

func (a modelAPI) EndpointsNamed(ctx context.Context, name string) ([]hns.Endpoint, error) {
	all, err := a.endpoints(ctx, emptyV2, brokenV2, lateV2)
	named := slices.DeleteFunc(all, func(e hns.Endpoint) bool { return e.Name != name })
	if err := cmp.Or(err, a.v.calls(ctx, callsPerObject*len(named))); err != nil {
		return nil, err
	}
	return named, nil
}

func (v *virtual) Routing(ctx context.Context, id string) (cluster.Routing, error) {
	routing, _ := v.Node.Routing(ctx, id)
	return routing, v.calls(ctx, 1+callsPerObject)
}

func (v *virtual) Endpoint(ctx context.Context, id string) (hns.Endpoint, error) {
	return v.API.Endpoint(ctx, id)
}

func (v *virtual) ListEndpoints(ctx context.Context) ([]hns.Endpoint, error) {
	return v.API.ListEndpoints(ctx)
}

func (v *virtual) EndpointsNamed(ctx context.Context, name string) ([]hns.Endpoint, error) {
	return v.API.EndpointsNamed(ctx, name)
}
