package gate

import (
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Agent is the program that builds the node's network.
type Agent struct {
	// Name is what messages call it.
	Name string
	// Process is what its file name starts with.
	Process string
	// Parts must each have a process, which has that word for an argument.
	Parts []string `json:",omitzero"`
	// Shared is a plugin whose file is the agent's too, and runs as that when it has arguments.
	Shared string `json:",omitzero"`
}

// Among returns the agent's processes. Of their arguments it keeps only the names of its parts.
func (a Agent) Among(all []process.Process) []process.Process {
	var own []process.Process
	for _, p := range all {
		if a.runsAs(p) {
			p.Args = a.keptArgs(p)
			own = append(own, p)
		}
	}
	return own
}

func (a Agent) runsAs(p process.Process) bool {
	if strings.HasPrefix(p.Name, a.Process) {
		return true
	}
	isPlugin := len(p.Args) == 1
	return p.Name == a.Shared && !isPlugin
}

// keptArgs returns the name of p and the parts that it runs, or nil if its arguments are unknown.
// The other arguments may be secret.
func (a Agent) keptArgs(p process.Process) []string {
	if p.Args == nil {
		return nil
	}
	kept := []string{p.Name}
	for _, part := range a.Parts {
		namesPart := func(arg string) bool { return strings.TrimLeft(arg, "-") == part }
		if slices.ContainsFunc(p.Args, namesPart) {
			kept = append(kept, part)
		}
	}
	return kept
}

// ReadProcesses adds the network agent's processes to r.
func (r *Reading) ReadProcesses(m process.Lister) {
	all, err := m.Processes(r.Needs.Agent.Process+"*", r.Needs.Agent.Shared)
	r.Processes = answer.From(r.Needs.Agent.Among(all), err)
}

// SeesAgent reports whether the node has a network agent whose processes we can
// see. On Linux a container sees only its own processes.
func (r Reading) SeesAgent() bool {
	return r.Needs.Agent.Process != "" && r.HasHNS && r.Processes.Known()
}

// AgentIsStopped reports whether no process of the network agent runs. That never holds a pod.
func (r Reading) AgentIsStopped() bool {
	return r.SeesAgent() && len(r.Processes.Value) == 0
}
