package gate

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// Reading is what a look has read, including errors and timeouts. It is a plain value, which
// doctor --save stores as JSON. A field that is zero was not needed.
type Reading struct {
	Needs  Needs
	HasHNS bool

	Source File `json:",omitzero"`
	// Files is the first listed file that has a fault or, if none has, all of them.
	Files      File `json:",omitzero"`
	SubnetFile File `json:",omitzero"`
	Nodename   File `json:",omitzero"`
	Plugin     File `json:",omitzero"`

	// Env is what subnet.env says.
	Env subnetenv.Env
	// LeaseIsOutside is the message about a lease that is outside the cluster's network.
	LeaseIsOutside string `json:",omitzero"`
	// EnvWritten is the time of subnet.env.
	EnvWritten time.Time `json:",omitzero"`
	// StartFault is why the real plugin could not be started.
	StartFault *answer.Fault `json:",omitzero"`

	Answers
	History boot.History

	// Processes are the network agent's. They are read only to explain a node that is not ready.
	Processes answer.Of[[]process.Process]
}

// Answers are the part of a reading that costs the node most, and that waiters share.
type Answers struct {
	Network NetworkReading
	// Cleanup is what the evidence shows. It is zero if CleanupIsSilent, which means that the evidence got no answer.
	Cleanup         boot.Cleanup `json:",omitzero"`
	CleanupIsSilent bool         `json:",omitzero"`
	// Boot is the state file.
	Boot answer.Of[boot.Record]
}

// NetworkReading is what HNS and the adapters show.
type NetworkReading struct {
	Networks answer.Of[[]hnsready.Network]
	// SeenAt is when HNS answered with Networks.
	SeenAt time.Time `json:",omitzero"`
	// IsUnconfirmed is whether only one of HNS's APIs has said that the wanted network is absent.
	IsUnconfirmed bool `json:",omitzero"`
	Adapters      answer.Of[[]hnsready.Adapter]
	// Endpoints are those with the name of the host's own endpoint.
	Endpoints answer.Of[[]hns.Endpoint]
}

// File is a file that was looked for.
type File struct {
	Path  string
	Fault *answer.Fault `json:",omitzero"`
}

// PodNetwork returns the wanted network. It is zero if there is none.
func (r Reading) PodNetwork() hnsready.Network {
	want := hnsready.Want{Network: r.Needs.Network, Type: r.Needs.Type}
	return want.Among(r.Network.Networks.Value)
}

// Slowest returns the longest that a query to HNS took.
func (r Reading) Slowest() time.Duration {
	return max(r.Network.Networks.Took, r.Network.Endpoints.Took)
}

// lease returns the node's pod subnet, from subnet.env or else from the config.
func (r Reading) lease() netip.Prefix {
	return cmp.Or(r.Env.IPv4.Subnet, r.Needs.Subnet).Masked()
}

// title returns what messages call the network.
func (r Reading) title() string {
	return "HNS network " + r.Needs.Network
}
