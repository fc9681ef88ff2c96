package gate

import (
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Needs is what a config requires of the node. A zero field means no such check.
type Needs struct {
	Files        []string
	SubnetFile   string
	NodenameFile string

	// Network is the name of the network in HNS, and Link that of the link which stands for it on Linux.
	Network string
	Link    string
	Type    hnsready.Type
	Subnet  netip.Prefix
	// Boot is set if the network survives a reboot, only to be deleted by the agent's start-up.
	Boot bool
	// Placeholder is a network that the start-up makes first, to bind the adapter.
	Placeholder string
	// MadeByADD is set if there is no start-up, and the real plugin makes the network.
	MadeByADD bool
	// RemadeByADD is set if only the real plugin makes a lost network or host endpoint again.
	RemadeByADD bool `json:"MendedByADD"`
	// EndpointOn lists the types of network on which the host endpoint, Network + "_ep", must exist.
	EndpointOn []hnsready.Type

	Interface string
	NodeIP    netip.Prefix
	// NodeIPGiven is set if the operator has named NodeIP, and it was not just found in a policy.
	NodeIPGiven bool

	BinDirs []string `json:"-"`
	// Plugin is the real plugin.
	Plugin string
	// GateOnly is set if no plugin is run.
	GateOnly bool
	// Delegates are the plugins that the real plugin calls in turn.
	Delegates []string
	Agent     Agent
	Skip      []string

	// IsNotEnforced is set if hnsgate only observes, or is not installed. It changes only what messages say.
	IsNotEnforced bool `json:",omitzero"`

	// Cleanup says whether the agent's start-up has deleted the old networks yet. It is for Boot and RemadeByADD.
	Cleanup func(m boot.Machine, binDirs []string) boot.Cleanup `json:"-"`
}

// Skips reports whether a check is left out.
func (n Needs) Skips(check hnsready.Check) bool {
	return slices.Contains(n.Skip, string(check))
}
