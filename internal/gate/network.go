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

// want returns the part of the needs that package hnsready checks. The lease comes from subnet.env, if that is read.
func (r *reader) want() hnsready.Want {
	want := hnsready.Want{
		Type:         r.Needs.Type,
		Subnet:       r.lease(),
		Interface:    r.Needs.Interface,
		NodeIP:       r.Needs.NodeIP,
		NodeIPIsHint: !r.Needs.NodeIPGiven,
		EndpointOn:   r.Needs.EndpointOn,
	}
	if r.HasHNS {
		want.Network = r.Needs.Network
	}
	if r.Needs.Boot {
		want.JudgeBoot = r.judgeBoot
	}
	for _, name := range r.Needs.Skip {
		want.Skip = append(want.Skip, hnsready.Check(name))
	}
	return want
}

// A reader is the host for those checks. It keeps each answer in its Reading, and asks only what is not there yet.
var _ hnsready.Host = (*reader)(nil)

// Networks implements [hnsready.Host].
func (r *reader) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	if r.machine != nil {
		r.readNetworks(ctx, name)
	}
	return r.Network.Networks.Get()
}

// readNetworks takes another waiter's answers or asks HNS, and then reads the notes.
func (r *reader) readNetworks(ctx context.Context, name string) {
	if r.limits.Shares && !r.Network.Networks.Asked {
		r.turn = awaitTurn(ctx, r.machine, name, r.limits.Deadline)
		if r.turn.borrowed != nil {
			r.Answers = *r.turn.borrowed
		}
	}
	if !r.Network.Networks.Asked {
		r.readCleanup(ctx)
	}
	ask(ctx, r, &r.Network.Networks, func(ctx context.Context) ([]hnsready.Network, error) {
		if r.turn.isMissed {
			return nil, context.DeadlineExceeded
		}
		found, err := r.machine.Networks(ctx, name)
		r.Network.SeenAt = time.Now()
		if errors.Is(err, hns.ErrUnconfirmed) {
			r.Network.IsUnconfirmed = true
			return found, nil
		}
		return found, err
	})
	r.History = boot.ReadHistory(r.machine, name)

	// The adapters can show why the network is missing.
	if r.Network.Networks.Known() && r.PodNetwork().Name == "" {
		r.readAdapters(ctx)
	}
}

// EndpointNetworks implements [hnsready.Host].
func (r *reader) EndpointNetworks(ctx context.Context, networkID, name string) ([]string, error) {
	ask(ctx, r, &r.Network.Endpoints, func(ctx context.Context) ([]hns.Endpoint, error) {
		found, err := r.machine.EndpointsOn(ctx, networkID, name)
		if errors.Is(err, hns.ErrUnconfirmed) {
			// The word of one API is enough to hold a pod.
			return found, nil
		}
		return found, err
	})
	found, err := r.Network.Endpoints.Get()
	return hns.NetworkIDs(found), err
}

// Adapters implements [hnsready.Host].
func (r *reader) Adapters(ctx context.Context) ([]hnsready.Adapter, error) {
	r.readAdapters(ctx)
	return r.Network.Adapters.Get()
}

func (r *reader) readAdapters(ctx context.Context) {
	ask(ctx, r, &r.Network.Adapters, func(ctx context.Context) ([]hnsready.Adapter, error) {
		return r.machine.Adapters(ctx)
	})
}

// ask runs query within the look's limits, unless into already has an answer or there is no machine.
func ask[T any](ctx context.Context, r *reader, into *answer.Of[T], query func(context.Context) (T, error)) {
	if r.machine == nil {
		return
	}
	into.Ask(func() (T, error) {
		return answer.Limited(ctx, r.limits.ForRead(), query)
	})
}
