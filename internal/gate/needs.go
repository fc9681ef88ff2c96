package gate

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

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
