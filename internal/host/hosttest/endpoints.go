package hosttest

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
)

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

// endpoints returns those of the pods, as one API shows them. empty and fails are the faults of that API.
func (n *Node) endpoints(ctx context.Context, empty, fails Fault) ([]hns.Endpoint, error) {
	if err := n.query(ctx); err != nil || n.Has(empty) {
		return nil, err
	}
	if n.Has(fails) {
		return nil, errors.New(string(fails))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.Pods), nil
}

// EndpointsOn stands in for that of host.Local. The host's own endpoint is on the node's network.
func (n *Node) EndpointsOn(ctx context.Context, _, name string) ([]hns.Endpoint, error) {
	endpoints, err := n.endpoints(ctx, "none", "none")
	if strings.HasSuffix(name, "_ep") && !n.Has(NoEndpoint) {
		endpoints = append(endpoints, hns.Endpoint{Name: name, NetworkID: n.networkID()})
	}
	return slices.DeleteFunc(endpoints, func(e hns.Endpoint) bool { return e.Name != name }), err
}

// Endpoint stands in for that of host.Local.
func (n *Node) Endpoint(ctx context.Context, id string) (hns.Endpoint, error) {
	endpoints, err := n.endpoints(ctx, V1Empty, V1Fails)
	if err != nil {
		return hns.Endpoint{}, err
	}
	if i := slices.IndexFunc(endpoints, func(e hns.Endpoint) bool { return e.ID == id }); i >= 0 {
		return endpoints[i], nil
	}
	return hns.Endpoint{}, hns.ErrNotFound
}

// ListEndpoints stands in for that of host.Local.
func (n *Node) ListEndpoints(ctx context.Context) ([]hns.Endpoint, error) {
	n.mu.Lock()
	n.counts.Lists++
	n.mu.Unlock()
	return n.endpoints(ctx, V1Empty, V1Fails)
}

// EndpointsNamed stands in for that of host.Local.
func (n *Node) EndpointsNamed(ctx context.Context, name string) ([]hns.Endpoint, error) {
	endpoints, err := n.endpoints(ctx, V2Empty, V2Fails)
	for i := range endpoints {
		endpoints[i].State = 0
	}
	return slices.DeleteFunc(endpoints, func(e hns.Endpoint) bool { return e.Name != name }), err
}

// DNSStatus stands in for that of host.Local.
func (n *Node) DNSStatus(ctx context.Context, server netip.Addr) (cluster.DNSStatus, error) {
	isService := server.String() == DNS
	return cluster.DNSStatus{IsServed: isService && !n.Has(NoDNS), WasServed: isService}, n.query(ctx)
}
