package gate

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const subnetEnv = "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"

var flannel = config.Wrapper{Name: "flannel-win", Plugins: []string{"flannel"}, Needs: config.FlannelNeeds}

// node is a flannel node in virtual time. It is ready unless a fault is set.
type node struct {
	t   *testing.T
	dir string

	mu       sync.Mutex
	faults   map[string]bool
	watchers []chan struct{}
	queries  int
	turns    int
}

// faults maps each fault to the check that it fails.
var faults = [][2]string{
	{"no file", "subnet-file"}, {"hung", "hns"}, {"down", "hns"}, {"no network", "network"},
	{"other subnet", "subnet"}, {"unbound", "management-ip"}, {"no address", "interface"}, {"no plugin", "plugin"},
}

func newNode(t *testing.T, faults ...string) *node {
	n := &node{t: t, dir: t.TempDir(), faults: map[string]bool{}}
	n.set("no file", false)
	n.set("no plugin", false)
	for _, fault := range faults {
		n.set(fault, true)
	}
	return n
}

func (n *node) path(name string) string { return filepath.Join(n.dir, name) }

func (n *node) set(fault string, on bool) {
	n.mu.Lock()
	n.faults[fault] = on
	n.mu.Unlock()
	if file := map[string]string{"no file": "subnet.env", "no plugin": "flannel"}[fault]; file != "" && on {
		_ = os.Remove(n.path(file))
	} else if file != "" {
		n.write(file, subnetEnv)
	}
}

func (n *node) write(name, content string) {
	if err := os.MkdirAll(filepath.Dir(n.path(name)), 0o755); err != nil {
		n.t.Error(err)
	}
	if err := os.WriteFile(n.path(name), []byte(content), 0o755); err != nil {
		n.t.Error(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, w := range n.watchers {
		select {
		case w <- struct{}{}:
		default:
		}
	}
}

func (n *node) has(fault string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.faults[fault]
}

// failing returns the checks that do not hold now.
func (n *node) failing() (checks []string) {
	for _, f := range faults {
		if n.has(f[0]) {
			checks = append(checks, f[1])
		}
	}
	return checks
}

func (n *node) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	n.queries++
	for n.has("hung") {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	network := hnsready.Network{ID: "a", Name: name, Type: hnsready.Overlay, Subnets: []netip.Prefix{netip.MustParsePrefix("10.42.2.0/24")}}
	switch {
	case n.has("down"):
		return nil, hnsready.ErrDown
	case n.has("no network"):
		return nil, nil
	case n.has("other subnet"):
		network.Subnets[0] = netip.MustParsePrefix("10.42.7.0/24")
	}
	if !n.has("unbound") {
		network.ManagementIP = netip.MustParseAddr("192.0.2.10")
	}
	return []hnsready.Network{network}, nil
}

func (n *node) Endpoints(context.Context, string) ([]hnsready.Endpoint, error) { return nil, nil }

func (n *node) Adapters(context.Context) ([]hnsready.Adapter, error) {
	adapter := hnsready.Adapter{Name: "Ethernet", Up: true}
	if !n.has("no address") {
		adapter.Addrs = []hnsready.Address{{IP: netip.MustParseAddr("192.0.2.10")}}
	}
	return []hnsready.Adapter{adapter, {Name: "flannel.1", Up: true, Addrs: []hnsready.Address{{IP: netip.MustParseAddr("10.42.2.0")}}}, {Name: "off"}}, nil
}

func (n *node) watch(context.Context, []string) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	w := make(chan struct{}, 1)
	w <- struct{}{}
	n.watchers = append(n.watchers, w)
	return w
}

func (n *node) entry() string {
	return fmt.Sprintf(`"name": "flannel.4096", "type": "flannel", "subnetFile": %q, "delegate": {"type": "win-overlay"}`, n.path("subnet.env"))
}

func (n *node) gate(readiness string) *Gate {
	conf, err := config.Parse(flannel, fmt.Appendf(nil, `{%s, "readiness": {%s}}`, n.entry(), readiness))
	if err != nil {
		n.t.Fatal(err)
	}
	return &Gate{Config: conf, BinDirs: []string{n.dir}, Host: Host{
		Host: n, HasHNS: true, Watch: n.watch,
		Addresses: func(context.Context) string { return fmt.Sprint(n.has("no address")) },
		NewTurn:   func(key string) Turn { n.turns++; return Alone(key) },
	}}
}
