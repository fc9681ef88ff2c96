package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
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

const linkRemedy = "the node's network agent sets it up: check on the agent"

// UsesLink is true on Linux, where only the "network" setting names a link.
func (r Reading) UsesLink() bool { return r.Needs.Link != "" && !r.HasHNS }

// Link is zero if there is none of the wanted name.
func (r Reading) Link() hnsready.Adapter {
	for _, link := range r.Network.Adapters.Value {
		if link.Name == r.Needs.Link {
			return link
		}
	}
	return hnsready.Adapter{}
}

func linkIsUp(r Reading) hnsready.Verdict {
	switch link, fault := r.Link(), r.Network.Adapters.Fault; {
	case fault.Has(answer.Silence):
		return noAnswer("listing the links", "try again")
	case fault != nil:
		return hnsready.Fail(hnsready.Unreadable, "listing the links failed: "+fault.Text, "try again")
	case link.Name == "":
		return hnsready.Fail(hnsready.Missing, "link "+r.Needs.Link+" does not exist", linkRemedy)
	case !link.Up:
		return hnsready.Fail(hnsready.Invalid, "link "+link.Name+" is down", linkRemedy)
	}
	return hnsready.Pass("link " + r.Needs.Link + " is up")
}

// linkHasLease takes either family, because with both flannel makes a link for each.
func linkHasLease(r Reading) hnsready.Verdict {
	first := cmp.Or(r.Env.IPv4.Subnet, r.Env.IPv6.Subnet)
	if !first.IsValid() {
		return hnsready.Verdict{}
	} else if !r.Link().Up {
		return NotChecked
	}
	for _, lease := range []netip.Prefix{r.Env.IPv4.Subnet, r.Env.IPv6.Subnet} {
		if owners, _ := hnsready.AdaptersWith([]hnsready.Adapter{r.Link()}, lease); len(owners) > 0 {
			return hnsready.Pass("link " + r.Needs.Link + " has an address of the lease")
		}
	}
	seen := fmt.Sprintf("link %s has no address in %s", r.Needs.Link, first.Masked())
	return hnsready.Fail(hnsready.Mismatch, seen, linkRemedy)
}
