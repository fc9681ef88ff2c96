package node

import "github.com/hnsgate/hnsgate/test/agent"

// Use starts the container runtime on a pair of folders. The config must load.
func (n *Node) Use(dirs agent.Dirs) {
	n.t.Helper()
	n.dirs = dirs
	if r := ask[agent.Result](n, "Use", dirs); r.Err != "" {
		n.t.Fatalf("loading the CNI config: %s", r.Err)
	}
}

// Call has the runtime make a CNI call, or RELOAD its config.
func (n *Node) Call(verb, pod string) agent.Result {
	n.t.Helper()
	return ask[agent.Result](n, "Call", agent.Call{Verb: verb, Pod: pod})
}

// Add starts an ADD in the background.
func (n *Node) Add(pod string) <-chan agent.Result {
	result, client := make(chan agent.Result, 1), n.rpc
	go func() {
		var r agent.Result
		if err := client.Call("Agent.Call", agent.Call{Verb: "ADD", Pod: pod}, &r); err != nil {
			r.Err = "the node is gone: " + err.Error()
		}
		result <- r
	}()
	return result
}

// Cancel has the runtime cancel the pod's call, which kills the plugin that it started.
func (n *Node) Cancel(pod string) { ask[bool](n, "Cancel", pod) }

// Run runs a program to its end.
func (n *Node) Run(args ...string) agent.Output {
	n.t.Helper()
	return n.Start(agent.Command{Args: args}).Wait()
}

// Start starts a program.
func (n *Node) Start(c agent.Command) Process {
	n.t.Helper()
	return Process{n, ask[int](n, "Start", c)}
}

// Process is a program on the node.
type Process struct {
	node *Node
	id   int
}

// Wait waits for it to end.
func (p Process) Wait() agent.Output { return ask[agent.Output](p.node, "Wait", p.id) }

// Peek returns what it has printed so far.
func (p Process) Peek() agent.Output { return ask[agent.Output](p.node, "Peek", p.id) }

// Kill ends it.
func (p Process) Kill() agent.Output { return ask[agent.Output](p.node, "Kill", p.id) }
