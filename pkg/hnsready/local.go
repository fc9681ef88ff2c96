package hnsready

import (
	"context"
	"strings"
	"sync"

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

var adapterSlot = answer.NewSlot()

func (local) Adapters(ctx context.Context) ([]Adapter, error) {
	return answer.InSlot(ctx, adapterSlot, readAdapters)
}

// processCache keeps a program that polls from listing the cluster's endpoints each time.
var processCache = &memoryCache{texts: map[string]string{}}

type memoryCache struct {
	mu    sync.Mutex
	texts map[string]string
}

func (c *memoryCache) VolatileText(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.texts[name]
}

func (c *memoryCache) SetVolatileText(name, value string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.texts[name] = value
	return nil
}
