package hnsready

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/adapter"
	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/lock"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// The checks themselves are hnsgate's own. This file translates between their
// types, which may change, and this package's, which may not.

func each[From, To any](values []From, convert func(From) To) (converted []To) {
	for _, v := range values {
		converted = append(converted, convert(v))
	}
	return converted
}

func text[S ~string](s S) string { return string(s) }

func (w Want) subject(h Host) check.Subject {
	s := check.Subject{Machine: machine{given: h}, Checks: check.OfTheNetwork(), Needs: profile.Needs{
		Network: w.Network, Type: hns.Type(w.Type), Subnet: w.Subnet, EndpointOn: each(w.EndpointOn, func(t Type) hns.Type { return hns.Type(t) }), Boot: w.Leftover != nil,
		Interface: w.Interface, NodeIP: w.NodeIP, NodeIPGiven: true, Skip: each(w.Skip, text),
	}}
	s.Leftover = func(ctx context.Context, n hns.Network) error { return w.Leftover(ctx, exportNetwork(n)) }
	if w.Network == "" && !w.NodeIP.IsValid() {
		s.Checks = []check.Check{{
			Name: string(CheckNodeIP), Means: "a network or an address", Applies: func(*check.Look) bool { return true },
			Run: func(*check.Look, context.Context) check.Result {
				return check.Fail(check.Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
			},
		}}
	}
	return s
}

func exportResult(r check.Result) Verdict {
	v := Verdict{Check: Check(r.Check), Seen: r.Seen, Expected: r.Expected, Remedy: r.Remedy, Err: r.Err}
	if r.Passes() {
		v.State = Holds
	} else if r.Failed() || r.Silent() {
		v.State = Fails
	}
	return v
}

func exportNetwork(n hns.Network) Network {
	return Network{n.ID, n.Name, Type(n.Type), n.Subnets, n.ManagementIP}
}

func (local) Networks(ctx context.Context, name string) ([]Network, error) {
	networks, err := host.Local{}.Networks(ctx, name)
	return each(slices.DeleteFunc(networks, func(n hns.Network) bool { return !strings.EqualFold(n.Name, name) }), exportNetwork), err
}

func (local) Endpoints(ctx context.Context, name string) ([]Endpoint, error) {
	endpoints, err := host.Local{}.Endpoints(ctx, name)
	return each(endpoints, func(e hns.Endpoint) Endpoint { return Endpoint{e.Name, e.NetworkID} }), err
}

func (local) Adapters(ctx context.Context) ([]Adapter, error) {
	adapters, err := host.Local{}.Adapters(ctx)
	return each(adapters, func(a adapter.Adapter) Adapter {
		return Adapter{a.Name, a.Up, each(a.Addrs, func(addr adapter.Address) Address { return Address(addr) })}
	}), err
}

// machine is this machine with the HNS and the adapters of a Host.
type machine struct {
	host.Local
	given Host
}

func (machine) HasHNS() bool             { return true }
func (machine) NewTurn(string) lock.Turn { return lock.NoTurn{} }

// ListNetworks cannot be asked of a Host. A wait then takes a whole look in place of each poll.
func (machine) ListNetworks(context.Context) ([]hns.Network, error) {
	return nil, errors.ErrUnsupported
}

func (m machine) Networks(ctx context.Context, name string) ([]hns.Network, error) {
	networks, err := m.given.Networks(ctx, name)
	return each(networks, func(n Network) hns.Network {
		return hns.Network{ID: n.ID, Name: n.Name, Type: hns.Type(n.Type), Subnets: n.Subnets, ManagementIP: n.ManagementIP}
	}), err
}

func (m machine) Endpoints(ctx context.Context, name string) ([]hns.Endpoint, error) {
	endpoints, err := m.given.Endpoints(ctx, name)
	return each(endpoints, func(e Endpoint) hns.Endpoint { return hns.Endpoint{Name: e.Name, NetworkID: e.NetworkID} }), err
}

func (m machine) Adapters(ctx context.Context) ([]adapter.Adapter, error) {
	adapters, err := m.given.Adapters(ctx)
	return each(adapters, func(a Adapter) adapter.Adapter {
		return adapter.Adapter{Name: a.Name, Up: a.Up, Addrs: each(a.Addrs, func(addr Address) adapter.Address { return adapter.Address(addr) })}
	}), err
}
