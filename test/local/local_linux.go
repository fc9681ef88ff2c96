// Package local is a Linux node in a temporary folder, which needs no root: the
// real flannel plugin hands straight to the real host-local.
package local

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/containernetworking/cni/libcni"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
)

// SubnetEnv is what flanneld writes.
const SubnetEnv = "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"

// Node is the folder and a runtime that works in it.
type Node struct {
	agent.Dirs
	Agent agent.Agent

	t    build.T
	root string
}

// New returns a node whose bin folder has the programs.
func New(t build.T, programs ...string) *Node {
	t.Helper()
	root, err := os.MkdirTemp("", "hnsgate-")
	build.Must(t, err)
	t.Cleanup(func() { build.Must(t, os.RemoveAll(root)) })
	n := &Node{Dirs: agent.Dirs{Conf: root + "/net.d", Bin: root + "/bin"}, t: t, root: root}
	libcni.CacheDir = n.Path("cache")
	for _, name := range programs {
		build.Copy(t, "linux", name, filepath.Join(n.Bin, name))
	}
	return n
}

// Path returns where a file of the node is.
func (n *Node) Path(name string) string { return filepath.Join(n.root, name) }

// Write writes a file, making its folders.
func (n *Node) Write(name, content string) {
	n.t.Helper()
	build.Must(n.t, os.MkdirAll(filepath.Dir(n.Path(name)), 0o755))
	build.Must(n.t, os.WriteFile(n.Path(name), []byte(content), 0o644))
}

// SubnetFile is the name of the node's subnet.env.
const SubnetFile = "run/flannel/subnet.env"

// Entry returns a flannel entry of this type. Settings, each after a comma, go in its readiness block.
func (n *Node) Entry(plugin, settings string) string {
	return fmt.Sprintf(`{"name": "pods", "cniVersion": "1.0.0", "type": %q, "readiness": {"logFile": %q%s},
		"subnetFile": %q, "dataDir": %q, "ipam": {"dataDir": %q}, "delegate": {"type": "host-local"}}`,
		plugin, n.Path("log"), settings, n.Path(SubnetFile), n.Path("flannel"), n.Path("leases"))
}

// Activate writes the config and has the runtime load it.
func (n *Node) Activate(config string) {
	n.t.Helper()
	n.Write("net.d/10-flannel.conf", config)
	var r agent.Result
	build.Must(n.t, n.Agent.Use(n.Dirs, &r))
	if r.Err != "" {
		n.t.Fatalf("loading the CNI config: %s", r.Err)
	}
}

// Call has the runtime make a CNI call.
func (n *Node) Call(verb, pod string) (r agent.Result) {
	if err := n.Agent.Call(agent.Call{Verb: verb, Pod: pod}, &r); err != nil {
		r.Err = err.Error()
	}
	return r
}

// Command returns a call of a plugin with no runtime in between.
func (n *Node) Command(plugin, verb, config string) agent.Command {
	return agent.PluginCall(filepath.Join(n.Bin, plugin), n.Bin, verb, config)
}

// Start starts a program, and returns its number in Agent.
func (n *Node) Start(c agent.Command) (id int) {
	n.t.Helper()
	build.Must(n.t, n.Agent.Start(c, &id))
	return id
}

// Wait waits for a program to end.
func (n *Node) Wait(id int) (out agent.Output) {
	n.t.Helper()
	build.Must(n.t, n.Agent.Wait(id, &out))
	return out
}
