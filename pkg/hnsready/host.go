package hnsready

import (
	"context"
	"net/netip"
	"strings"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// Causes of a failed query, found in [Verdict.Err] with errors.Is.
var (
	ErrDown         = hns.ErrDown
	ErrAccessDenied = hns.ErrAccessDenied
)

// Host is where the checks meet the machine. It is an interface so that they
// can be run on a described node too. Methods return when their context ends.
type Host interface {
	// Networks returns the HNS networks that answer to name.
	Networks(ctx context.Context, name string) ([]Network, error)
	// Endpoints returns the HNS endpoints that answer to name.
	Endpoints(ctx context.Context, name string) ([]Endpoint, error)
	// Adapters returns one snapshot of all network adapters.
	Adapters(ctx context.Context) ([]Adapter, error)
}

// Local returns this machine. Where that is not Windows it has adapters, and
// its HNS queries fail with [errors.ErrUnsupported].
func Local() Host { return local{client: hns.Client{Cache: processCache}, onlyNamed: true} }

// FromClient is Local for hnsgate's own binaries, which configure their client. Its Networks
// also returns the networks of other names that HNS has shown.
func FromClient(client hns.Client) Host { return local{client: client} }

// Type is the kind of an HNS network.
type Type string

// The types that carry pods.
const (
	Overlay  Type = "Overlay"
	L2Bridge Type = "L2Bridge"
)

// Network is an HNS network.
type Network struct {
	ID, Name     string
	Type         Type
	Subnets      []netip.Prefix
	ManagementIP netip.Addr // zero until HNS has bound the network to an adapter
}

// Is reports whether n has this type, or with "" either that carries pods.
// An L2Tunnel passes for an L2Bridge, as it does in win-bridge.
func (n Network) Is(kind Type) bool {
	if kind == "" {
		return n.Is(Overlay) || n.Is(L2Bridge)
	}
	is := func(kind Type) bool { return strings.EqualFold(string(n.Type), string(kind)) }
	return is(kind) || kind == L2Bridge && is("L2Tunnel")
}

// String is the network as an operator would look for it.
func (n Network) String() string {
	text := n.Name + " (" + string(n.Type)
	for _, subnet := range n.Subnets {
		text += ", " + subnet.String()
	}
	if n.ManagementIP.IsValid() {
		text += ", on " + n.ManagementIP.String()
	}
	return text + ")"
}

// Endpoint is an HNS endpoint.
type Endpoint struct {
	Name, NetworkID string
}

// Adapter is a network adapter of the host.
type Adapter struct {
	Name  string
	Up    bool
	Addrs []Address
}

// Address is an IP address on an adapter.
type Address struct {
	IP netip.Addr
	// Flaw is "tentative", "duplicate" or "invalid" if the address cannot be used.
	Flaw string
}
