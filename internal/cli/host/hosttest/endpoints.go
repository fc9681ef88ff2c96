package hosttest

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// NetworkIDs stands in for that of host.Local.
func (n *Node) NetworkIDs(ctx context.Context, _ string) (ids []string, err error) {
	networks, err := n.networks(ctx)
	for _, network := range networks {
		ids = append(ids, network.ID)
	}
	return ids, err
}

// SetEndpoint gives a sandbox an endpoint on the node's network, or takes it away.
func (n *Node) SetEndpoint(sandbox string, exists bool) {
	e := hns.Endpoint{ID: "id-of-" + sandbox, Name: sandbox + "_n", NetworkID: n.networkID(), State: 3}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Pods = slices.DeleteFunc(n.Pods, func(other hns.Endpoint) bool { return other.Name == e.Name })
	if exists {
		n.Pods = append(n.Pods, e)
	}
}

// endpoints returns the pods' as one API shows them.
func (n *Node) endpoints(ctx context.Context, empty, fails Fault) ([]hns.Endpoint, error) {
	if err := n.query(ctx); err != nil || n.Has(empty) {
		return nil, err
	} else if n.Has(fails) {
		return nil, errors.New(string(fails))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.Pods), nil
}

func (n *Node) idsV2(ctx context.Context, fits func(hns.Endpoint) bool) (ids []string, err error) {
	endpoints, err := n.endpoints(ctx, V2Empty, V2Fails)
	for _, e := range endpoints {
		if fits(e) && !e.Remote {
			ids = append(ids, e.ID)
		}
	}
	return ids, err
}

// EndpointsOn stands in for that of host.Local. The host's own endpoint is on the node's network.
func (n *Node) EndpointsOn(ctx context.Context, _, name string) ([]hns.Endpoint, error) {
	endpoints, err := n.endpoints(ctx, "none", "none")
	if strings.HasSuffix(name, "_ep") && !n.Has(NoEndpoint) {
		endpoints = append(endpoints, hns.Endpoint{Name: name, NetworkID: n.networkID()})
	}
	return slices.DeleteFunc(endpoints, func(e hns.Endpoint) bool { return e.Name != name }), err
}

// EndpointIDs stands in for that of host.Local.
func (n *Node) EndpointIDs(ctx context.Context, name string) ([]string, error) {
	if strings.HasSuffix(name, "_ep") && !n.Has(NoEndpoint) {
		return []string{name}, n.query(ctx)
	}
	return n.idsV2(ctx, func(e hns.Endpoint) bool { return e.Name == name })
}

// LocalEndpointIDs stands in for that of host.Local.
func (n *Node) LocalEndpointIDs(ctx context.Context) ([]string, error) {
	return n.idsV2(ctx, func(hns.Endpoint) bool { return true })
}

// Endpoint stands in for that of host.Local.
func (n *Node) Endpoint(ctx context.Context, id string) (hns.Endpoint, error) {
	endpoints, err := n.endpoints(ctx, V1Empty, V1Fails)
	if i := slices.IndexFunc(endpoints, func(e hns.Endpoint) bool { return e.ID == id }); i >= 0 {
		return endpoints[i], nil
	}
	return hns.Endpoint{}, cmp.Or(err, hns.ErrNotFound)
}

// ListEndpoints stands in for that of host.Local.
func (n *Node) ListEndpoints(ctx context.Context) ([]hns.Endpoint, error) {
	n.mu.Lock()
	n.counts.Lists++
	n.mu.Unlock()
	return n.endpoints(ctx, V1Empty, V1Fails)
}

// ServesDNS stands in for that of host.Local.
func (n *Node) ServesDNS(ctx context.Context, server netip.Addr) (bool, error) {
	return server.String() == DNS && !n.Has(NoDNS), n.query(ctx)
}
