package gate

import (
	"context"
	"errors"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// want is the part of the needs that package hnsready checks.
func (r Reading) want() hnsready.Want {
	n := r.Needs
	w := hnsready.Want{
		Type: n.Type, Subnet: r.lease(), Interface: n.Interface, NodeIP: n.NodeIP, NodeIPIsHint: !n.NodeIPGiven,
		EndpointOn: n.EndpointOn,
	}
	if r.HasHNS {
		w.Network = n.Network
	}
	for _, name := range n.Skip {
		w.Skip = append(w.Skip, hnsready.Check(name))
	}
	return w
}

// A reader is the host for those checks. It keeps each answer in its Reading, and asks only what is not there yet.
var _ hnsready.Host = (*reader)(nil)

func (r *reader) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	if r.machine == nil {
		return r.Network.Networks.Get()
	}
	if r.limits.Shares && !r.Network.Networks.Asked {
		r.Answers, r.isBorrowed = borrow(ctx, r.machine, name, r.limits.Deadline)
	}
	if !r.Network.Networks.Asked {
		r.cleanup(ctx)
	}
	ask(ctx, r, &r.Network.Networks, func(ctx context.Context) ([]hnsready.Network, error) {
		found, err := r.machine.Networks(ctx, name)
		if r.Network.SeenAt = time.Now(); errors.Is(err, hns.ErrUnconfirmed) {
			r.Network.IsUnconfirmed, err = true, nil
		}
		return found, err
	})
	r.History = boot.ReadHistory(r.machine, name)
	if r.Network.Networks.Known() && r.PodNetwork().Name == "" { // they can show why it is missing
		r.adapters(ctx)
	}
	return r.Network.Networks.Get()
}

func (r *reader) EndpointNetworks(ctx context.Context, networkID, name string) ([]string, error) {
	ask(ctx, r, &r.Network.Endpoints, func(ctx context.Context) ([]hns.Endpoint, error) {
		found, err := r.machine.EndpointsOn(ctx, networkID, name)
		if errors.Is(err, hns.ErrUnconfirmed) {
			err = nil
		}
		return found, err
	})
	found, err := r.Network.Endpoints.Get()
	return hns.NetworkIDs(found), err
}

func (r *reader) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	r.adapters(ctx)
	return r.Network.Adapters.Get()
}

func (r *reader) adapters(ctx context.Context) {
	ask(ctx, r, &r.Network.Adapters, func(ctx context.Context) ([]hnsready.Adapter, error) {
		return r.machine.Adapters(ctx)
	})
}

func ask[T any](ctx context.Context, r *reader, into *answer.Of[T], query func(context.Context) (T, error)) {
	if r.machine != nil {
		into.Ask(func() (T, error) { return answer.Limited(ctx, r.limits.ForRead(), query) })
	}
}
