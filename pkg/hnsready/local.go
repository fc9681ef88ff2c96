package hnsready

import (
	"context"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// local is this machine.
type local struct {
	client    hns.Client
	onlyNamed bool
}

func (l local) Networks(ctx context.Context, name string) (networks []Network, err error) {
	found, err := l.client.Networks(ctx, name)
	for _, n := range found {
		if !l.onlyNamed || strings.EqualFold(n.Name, name) {
			networks = append(networks, Network{n.ID, n.Name, Type(n.Type), n.Subnets, n.ManagementIP})
		}
	}
	return networks, err
}

func (l local) Endpoints(ctx context.Context, name string) (endpoints []Endpoint, err error) {
	found, err := l.client.EndpointsOn(ctx, "", name)
	for _, e := range found {
		endpoints = append(endpoints, Endpoint{e.Name, e.NetworkID})
	}
	return endpoints, err
}

var adapterSlot = make(answer.Slot, 1)

func (local) Adapters(ctx context.Context) ([]Adapter, error) {
	return answer.InSlot(ctx, adapterSlot, readAdapters)
}
