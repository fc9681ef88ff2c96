package hnsready

import (
	"context"
	"slices"
	"sync"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// Host is what the checks read. Its methods return when their context ends.
type Host interface {
	// Networks returns the networks of this name, and may return others.
	Networks(ctx context.Context, name string) ([]Network, error)
	// EndpointNetworks returns the IDs of the networks that have an endpoint of this name.
	// It may stop at the one with the given ID.
	EndpointNetworks(ctx context.Context, networkID, name string) ([]string, error)
	Adapters(context.Context) ([]Adapter, error)
}

// Local is this machine. Off Windows, a query to HNS fails with [errors.ErrUnsupported].
//
// HNS has two APIs. If one lacks an object and the other fails, a method returns both
// what it has seen and an error that wraps [ErrUnconfirmed].
type Local struct{}

var (
	thisMachine Host = Local{}
	endpoints        = hns.Client{API: hns.Local, Cache: new(memoryCache)}
	adapterSlot      = answer.NewSlot()
)

// Networks implements [Host].
func (Local) Networks(ctx context.Context, name string) ([]Network, error) {
	return fromBothAPIs(ctx, name, networksV1, networksV2)
}

type networkQuery func(ctx context.Context, name string) ([]Network, error)

// fromBothAPIs asks v1, in one call. Unless that shows the network complete, it also asks v2, which takes three.
func fromBothAPIs(ctx context.Context, name string, v1, v2 networkQuery) ([]Network, error) {
	listed, errV1 := v1(ctx, name)
	isComplete := func(n Network) bool {
		return n.Name == name && n.ManagementIP.IsValid() && n.Subnets != nil
	}
	if slices.ContainsFunc(listed, isComplete) || answer.IsSilence(errV1) {
		return listed, errV1
	}

	found, errV2 := v2(ctx, name)
	haveBothFailed := errV1 != nil && errV2 != nil
	if haveBothFailed || answer.IsSilence(errV2) {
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
	if errV1 != nil {
		return found, hns.Unconfirmed(errV1)
	}
	return found, hns.Unconfirmed(errV2)
}

// EndpointNetworks implements [Host].
func (Local) EndpointNetworks(ctx context.Context, networkID, name string) ([]string, error) {
	found, err := endpoints.EndpointsOn(ctx, networkID, name)
	return hns.NetworkIDs(found), err
}

// Adapters implements [Host].
func (Local) Adapters(ctx context.Context) ([]Adapter, error) {
	return answer.InSlot(ctx, adapterSlot, readAdapters)
}

// memoryCache keeps a program that polls from listing the cluster's endpoints each time.
type memoryCache struct{ texts sync.Map }

func (c *memoryCache) VolatileText(name string) string {
	text, _ := c.texts.LoadOrStore(name, "")
	return text.(string)
}

func (c *memoryCache) SetVolatileText(name, value string) error {
	c.texts.Store(name, value)
	return nil
}
