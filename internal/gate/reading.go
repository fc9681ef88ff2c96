package gate

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/nic"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// Reading is what a look has read, including errors and timeouts. It is a plain value, which
// doctor --save stores as JSON. A field that is zero was not needed.
type Reading struct {
	Needs  Needs
	HasHNS bool

	Source, Files, SubnetFile, Nodename, Plugin File `json:",omitzero"`

	Env            subnetenv.Env
	LeaseIsOutside string        `json:",omitzero"` // the message, if it is outside the cluster's network
	EnvWritten     time.Time     `json:",omitzero"`
	StartFault     *answer.Fault `json:",omitzero"` // of the real plugin

	Network NetworkReading
	Cleanup boot.Cleanup `json:",omitzero"`
	Boot    answer.Of[boot.Facts]
	Pass    boot.Pass

	// Processes are the network agent's. They are read only to explain a node that is not ready.
	Processes answer.Of[[]process.Process]
}

// NetworkReading is what HNS and the adapters show.
type NetworkReading struct {
	Networks answer.Of[[]hns.Network]
	// IsUnconfirmed is whether only one of HNS's APIs has said that the wanted network is absent.
	IsUnconfirmed bool                `json:",omitzero"`
	Leftover      answer.Of[struct{}] // its Fault is what Needs.Leftover returned
	Adapters      answer.Of[[]nic.Adapter]
	Endpoints     answer.Of[[]hns.Endpoint] // those with the name of the host's own endpoint
}

// File is a file that was looked for.
type File struct {
	Path  string
	Fault *answer.Fault `json:",omitzero"`
}

// PodNetwork returns the wanted network, or of several the first of the right type. It is zero if there is none.
func (r Reading) PodNetwork() (found hns.Network) {
	for _, n := range r.Network.Networks.Value {
		if n.Name == r.Needs.Network && !found.Is(r.Needs.Type) {
			found = n
		}
	}
	return found
}

// Slowest returns the longest that a query to HNS took.
func (r Reading) Slowest() time.Duration {
	return max(r.Network.Networks.Took, r.Network.Endpoints.Took)
}

// lease is the node's subnet.
func (r Reading) lease() netip.Prefix { return cmp.Or(r.Env.IPv4.Subnet, r.Needs.Subnet).Masked() }

func (r Reading) title() string { return "HNS network " + r.Needs.Network }

func (r Reading) usesHNS() bool    { return r.HasHNS && r.Needs.Network != "" }
func (r Reading) hasNetwork() bool { return r.usesHNS() || r.UsesLink() }
func (r Reading) hasSubnet() bool  { return r.usesHNS() && r.lease().IsValid() || r.UsesLink() }
func (r Reading) hasNodeIP() bool  { return r.Needs.NodeIP.IsValid() }

func (r Reading) mayBeLeftover() bool {
	return r.usesHNS() && (r.Needs.Boot || r.Needs.Leftover != nil)
}

func (r Reading) needsEndpoint() bool {
	n := r.PodNetwork()
	return r.usesHNS() && slices.ContainsFunc(r.Needs.EndpointOn, func(t hns.Type) bool { return n.Name == "" || n.Is(t) })
}
