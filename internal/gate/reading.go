package gate

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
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

	Source, Files, SubnetFile, Nodename, Plugin File `json:",omitzero"`

	Env            subnetenv.Env
	LeaseIsOutside string        `json:",omitzero"` // the message, if it is outside the cluster's network
	EnvWritten     time.Time     `json:",omitzero"`
	StartFault     *answer.Fault `json:",omitzero"` // of the real plugin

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
	SeenAt   time.Time `json:",omitzero"` // when HNS gave them
	// IsUnconfirmed is whether only one of HNS's APIs has said that the wanted network is absent.
	IsUnconfirmed bool `json:",omitzero"`
	Adapters      answer.Of[[]hnsready.Adapter]
	Endpoints     answer.Of[[]hns.Endpoint] // those with the name of the host's own endpoint
}

// File is a file that was looked for.
type File struct {
	Path  string
	Fault *answer.Fault `json:",omitzero"`
}

// PodNetwork returns the wanted network. It is zero if there is none.
func (r Reading) PodNetwork() hnsready.Network {
	return hnsready.Want{Network: r.Needs.Network, Type: r.Needs.Type}.Among(r.Network.Networks.Value)
}

// Slowest returns the longest that a query to HNS took.
func (r Reading) Slowest() time.Duration {
	return max(r.Network.Networks.Took, r.Network.Endpoints.Took)
}

func (r Reading) lease() netip.Prefix { return cmp.Or(r.Env.IPv4.Subnet, r.Needs.Subnet).Masked() }

func (r Reading) title() string { return "HNS network " + r.Needs.Network }

func (r Reading) usesHNS() bool { return r.HasHNS && r.Needs.Network != "" }

// Needs is what a config requires of the node. A zero field means no such check.
type Needs struct {
	Files        []string
	SubnetFile   string
	NodenameFile string

	Network     string // in HNS
	Link        string // what stands for it on Linux
	Type        hnsready.Type
	Subnet      netip.Prefix
	Boot        bool            // the network survives a reboot, only to be deleted
	Placeholder string          // a network that start-up makes first, to bind the adapter
	MadeByADD   bool            // there is no start-up: the real plugin makes the network
	RemadeByADD bool            `json:"MendedByADD"` // only the real plugin makes a lost network or endpoint again
	EndpointOn  []hnsready.Type // the types of network on which Network + "_ep" must exist

	Interface   string
	NodeIP      netip.Prefix
	NodeIPGiven bool // by the operator, and not just found in a policy

	BinDirs   []string `json:"-"`
	Plugin    string   // the real plugin
	GateOnly  bool     // no plugin is run
	Delegates []string // the plugins that it calls in turn
	Agent     Agent
	Skip      []string

	// IsNotEnforced is set if hnsgate only observes, or is not installed. It changes only what messages say.
	IsNotEnforced bool `json:",omitzero"`

	// Cleanup says whether the agent's start-up has deleted the old networks yet. It is for Boot and RemadeByADD.
	Cleanup func(m boot.Machine, binDirs []string) boot.Cleanup `json:"-"`
}

// Skips reports whether a check is left out.
func (n Needs) Skips(check hnsready.Check) bool { return slices.Contains(n.Skip, string(check)) }

// Agent is the program that builds the node's network.
type Agent struct {
	Name    string
	Process string // what its file name starts with
	// Parts must each have a process, which has that word for an argument.
	Parts []string `json:",omitzero"`
	// Shared is a plugin whose file is the agent's too, and runs as that when it has arguments.
	Shared string `json:",omitzero"`
}

// Among returns the agent's processes. Of their arguments it keeps only the names of its parts.
func (a Agent) Among(all []process.Process) (own []process.Process) {
	for _, p := range all {
		if !strings.HasPrefix(p.Name, a.Process) && (p.Name != a.Shared || len(p.Args) == 1) {
			continue
		}
		args := p.Args
		if args != nil {
			p.Args = []string{p.Name}
		}
		for _, part := range a.Parts {
			if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimLeft(arg, "-") == part }) {
				p.Args = append(p.Args, part)
			}
		}
		own = append(own, p)
	}
	return own
}
