package hosttest

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// HasHNS stands in for that of host.Local.
func (n *Node) HasHNS() bool { return !n.Has(Linux) }

// DefaultLog stands in for that of host.Local.
func (n *Node) DefaultLog() string { return n.Path("log") }

// query is the cost of one call to HNS. It takes the latency, and then goes on for as long as HNS hangs.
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
		return hns.ErrDown
	}
	return nil
}

func (n *Node) networkID() string {
	if n.Has(Replaced) {
		return "b"
	}
	return "a"
}

// Networks stands in for that of host.Local.
func (n *Node) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	n.mu.Lock()
	n.asked = name
	n.mu.Unlock()
	return n.networks(ctx)
}

func (n *Node) networks(ctx context.Context) ([]hnsready.Network, error) {
	if err := n.query(ctx); err != nil {
		return nil, err
	}
	if n.Has(NoNetwork) {
		return slices.Clone(n.Others), nil
	}
	n.mu.Lock()
	name := n.asked
	n.mu.Unlock()
	network := hnsready.Network{ID: n.networkID(), Name: name, Type: hnsready.Overlay, Subnets: []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}}
	if n.Has(OtherSubnet) {
		network.Subnets[0] = netip.MustParsePrefix("10.42.7.0/24")
	}
	if n.Has(OtherType) {
		network.Type = hnsready.L2Bridge
	}
	if !n.Has(Unbound) {
		network.ManagementIP = netip.MustParseAddr(IP)
	}
	return append([]hnsready.Network{network}, n.Others...), nil
}

// Adapters stands in for that of host.Local.
func (n *Node) Adapters(context.Context) ([]hnsready.Adapter, error) {
	with := func(name, ip string) hnsready.Adapter {
		return hnsready.Adapter{Name: name, Up: true, Addrs: []hnsready.Address{{IP: netip.MustParseAddr(ip)}}}
	}
	adapters := []hnsready.Adapter{with("Ethernet", IP), with("Backup", "198.51.100.7"), with("flannel.1", "10.42.2.0"), {Name: "off"}}
	if n.Has(LinkLocal) {
		adapters = []hnsready.Adapter{with("Ethernet", "169.254.1.2"), with("vEthernet (nat)", "172.20.0.1")}
	}
	if n.Has(NoAddress) {
		adapters[0].Addrs = nil
	}
	return adapters, nil
}

// Start stands in for that of host.Local.
func (n *Node) Start(_ context.Context, c process.Command) (wait func() process.Output, err error) {
	out := process.Output{Stdout: []byte(Result)}
	if n.Program != nil {
		out, err = n.Program(c)
		if err != nil {
			return nil, err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.started = append(n.started, c)
	return func() process.Output { return out }, nil
}

// Services stands in for that of host.Local.
func (n *Node) Services() []services.Service { return n.Registered }

// Routing stands in for that of host.Local.
func (n *Node) Routing(ctx context.Context, _ string) (cluster.Routing, error) {
	return n.Routes, n.query(ctx)
}

// Processes stands in for that of host.Local.
func (n *Node) Processes(names ...string) ([]process.Process, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.Running), func(p process.Process) bool { return !process.IsOneOf(p.Name, names) }), nil
}

// CanStart stands in for that of host.Local. Any file that is not empty can.
func (n *Node) CanStart(_ context.Context, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return errors.New("exec format error")
	}
	return nil
}

// Lock stands in for that of host.Local.
func (n *Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	n.mu.Lock()
	if n.locks[name] == nil {
		n.locks[name] = make(chan struct{}, 1)
	}
	held := n.locks[name]
	n.counts.Locks++
	n.mu.Unlock()
	unlock = func() { <-held }
	// A free lock is taken even if the timeout has passed, as the real one is.
	select {
	case held <- struct{}{}:
		return unlock, true
	default:
	}
	select {
	case held <- struct{}{}:
		return unlock, true
	case <-time.After(max(timeout, time.Millisecond)):
	case <-ctx.Done():
	}
	return nil, false
}

// OpenSelf stands in for that of host.Local. The running program is the text [Self].
func (n *Node) OpenSelf() (*io.SectionReader, error) {
	return io.NewSectionReader(strings.NewReader(Self), 0, int64(len(Self))), nil
}

// System stands in for that of host.Local.
func (n *Node) System() string { return "described" }

// Raw stands in for that of host.Local. A described node has no documents.
func (n *Node) Raw(context.Context, string) ([]byte, error) { return nil, errors.ErrUnsupported }
