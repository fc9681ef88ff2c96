package hosttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
)

// HasHNS implements [host.Machine].
func (n *Node) HasHNS() bool { return !n.Has(Linux) }

func (n *Node) query(ctx context.Context) error {
	n.mu.Lock()
	n.counts.Queries++
	n.mu.Unlock()
	for pause := n.Latency; pause > 0 || n.Has(Hung); pause = 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(pause, 10*time.Millisecond)):
		}
	}
	if n.Has(Down) {
		return host.ErrDown
	}
	return nil
}

func (n *Node) networkID() string {
	if n.Has(Replaced) {
		return "b"
	}
	return "a"
}

// Networks implements [host.Machine].
func (n *Node) Networks(ctx context.Context, name string) ([]host.Network, error) {
	n.mu.Lock()
	n.asked = name
	n.mu.Unlock()
	return n.ListNetworks(ctx)
}

// ListNetworks implements [host.Machine].
func (n *Node) ListNetworks(ctx context.Context) ([]host.Network, error) {
	if err := n.query(ctx); err != nil {
		return nil, err
	} else if n.Has(NoNetwork) {
		return slices.Clone(n.Others), nil
	}
	n.mu.Lock()
	name := n.asked
	n.mu.Unlock()
	network := host.Network{ID: n.networkID(), Name: name, Type: host.Overlay, Subnets: []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}}
	if n.Has(OtherSubnet) {
		network.Subnets[0] = netip.MustParsePrefix("10.42.7.0/24")
	}
	if !n.Has(Unbound) {
		network.ManagementIP = netip.MustParseAddr(IP)
	}
	return append([]host.Network{network}, n.Others...), nil
}

// Endpoints implements [host.Machine].
func (n *Node) Endpoints(ctx context.Context, name string) ([]host.Endpoint, error) {
	if err := n.query(ctx); err != nil || n.Has(NoEndpoint) {
		return nil, err
	}
	return []host.Endpoint{{Name: name, NetworkID: n.networkID()}}, nil
}

// Adapters implements [host.Machine].
func (n *Node) Adapters(context.Context) ([]host.Adapter, error) {
	with := func(name, ip string) host.Adapter {
		return host.Adapter{Name: name, Up: true, Addrs: []host.Address{{IP: netip.MustParseAddr(ip)}}}
	}
	adapters := []host.Adapter{with("Ethernet", IP), with("Backup", "198.51.100.7"), with("flannel.1", "10.42.2.0"), {Name: "off"}}
	if n.Has(NoAddress) {
		adapters[0].Addrs = nil
	}
	return adapters, nil
}

// AddressSummary implements [host.Machine].
func (n *Node) AddressSummary(context.Context) string { return fmt.Sprint(n.Has(NoAddress)) }

// Watch implements [host.Machine]. Every Write wakes every watch.
func (n *Node) Watch(context.Context, []string) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := make(chan struct{}, 1)
	w <- struct{}{}
	n.watchers = append(n.watchers, w)
	n.counts.Watches++
	return w
}

// NewTurn implements [host.Machine].
func (n *Node) NewTurn(string) host.Turn {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.counts.Turns++
	return host.NoTurn{}
}

// Start implements [host.Machine].
func (n *Node) Start(_ context.Context, c host.Command) (wait func() host.Output, err error) {
	out := host.Output{Stdout: []byte(Result)}
	if n.Program != nil {
		if out, err = n.Program(c); err != nil {
			return nil, err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.started = append(n.started, c)
	return func() host.Output { return out }, nil
}

// ListEndpoints implements [host.Machine].
func (n *Node) ListEndpoints(ctx context.Context) ([]host.Endpoint, error) {
	if err := n.query(ctx); err != nil {
		return nil, err
	}
	return n.Pods, nil
}

// Routing implements [host.Machine].
func (n *Node) Routing(ctx context.Context, _ string) (host.Routing, error) {
	return n.Routes, n.query(ctx)
}

// Processes implements [host.Machine].
func (n *Node) Processes() ([]host.Process, error) { return slices.Clone(n.Running), nil }

// CanStart implements [host.Machine]. Any file that is not empty can.
func (n *Node) CanStart(_ context.Context, path string) error {
	if data, err := os.ReadFile(path); len(data) == 0 {
		return cmp.Or(err, errors.New("exec format error"))
	}
	return nil
}

// Lock implements [host.Machine].
func (n *Node) Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), ok bool) {
	n.mu.Lock()
	if n.locks[name] == nil {
		n.locks[name] = make(chan struct{}, 1)
	}
	lock := n.locks[name]
	n.mu.Unlock()
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, true
	case <-time.After(max(patience, time.Millisecond)):
	case <-ctx.Done():
	}
	return nil, false
}
