package profile

import (
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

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
