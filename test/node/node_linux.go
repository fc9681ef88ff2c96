// Package node is a simulated Windows node. Unmodified Windows binaries run under
// Wine in a network namespace whose links are the node's adapters, and hcsshim's
// calls end in package hnssim.
package node

import (
	"io"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/netns"
)

// Node is one simulated machine. Any failure of its own fails the test.
type Node struct {
	HNS *hnssim.Sim

	t        build.T
	ns       *netns.Namespace
	prefix   string
	server   *exec.Cmd
	agent    *exec.Cmd
	rpc      *rpc.Client
	dirs     agent.Dirs
	adapters map[string][]string
}

// Boot starts a node with no adapter and no network. It ends with the test.
func Boot(t build.T) *Node {
	t.Helper()
	from, err := template()
	build.Must(t, err)
	dir, err := os.MkdirTemp(filepath.Dir(from), "node-")
	build.Must(t, err)
	t.Cleanup(func() { build.Must(t, os.RemoveAll(dir)) })

	n := &Node{HNS: new(hnssim.Sim), t: t, ns: netns.New(t), prefix: filepath.Join(dir, "prefix"), adapters: map[string][]string{}}
	build.Must(t, clone(from, n.prefix))
	n.Put("agent", `C:\agent.exe`)
	var listener net.Listener
	n.ns.Do(func() (err error) {
		listener, err = net.Listen("tcp4", "127.0.0.1:"+simPort)
		return err
	})
	go n.HNS.Serve(listener)
	t.Cleanup(func() {
		n.powerOff()
		_ = listener.Close()
	})
	n.powerOn()
	return n
}

// Reboot ends every process and clears the volatile registry keys and the networks
// that are not persistent. Files, other keys and the adapters stay.
func (n *Node) Reboot() {
	n.t.Helper()
	n.PowerCycle()
	if n.dirs != (agent.Dirs{}) {
		n.Use(n.dirs)
	}
}

// PowerCycle is Reboot without the start of the runtime, which needs a CNI config.
func (n *Node) PowerCycle() {
	n.t.Helper()
	n.powerOff()
	n.HNS.Reboot()
	n.powerOn()
}

func (n *Node) powerOn() {
	n.t.Helper()
	n.server = exec.Command(wineserver, "--foreground", "--persistent")
	n.server.Env = wineEnv(n.prefix)
	n.ns.Start(n.server, syscall.SIGINT) // which makes it end all its processes
	build.Eventually(n.t, "wineserver listens", func() bool {
		sockets, _ := filepath.Glob(filepath.Join(filepath.Dir(n.prefix), "*", "server-*", "socket"))
		return len(sockets) > 0
	})

	command := wineCommand(`C:\agent.exe`)
	n.agent = exec.Command(command[0], command[1:]...)
	n.agent.Env, n.agent.Dir = append(wineEnv(n.prefix), "LD_PRELOAD="+filepath.Join(n.prefix, preload)), n.Path(`C:\`)
	stdin, err := n.agent.StdinPipe()
	build.Must(n.t, err)
	stdout, err := n.agent.StdoutPipe()
	build.Must(n.t, err)
	n.ns.Start(n.agent, syscall.SIGKILL)
	n.rpc = rpc.NewClient(struct {
		io.Reader
		io.WriteCloser
	}{stdout, stdin})
	n.Run(system32+"cmd.exe", "/c", "exit") // returns once Wine has booted
}

func (n *Node) powerOff() {
	if n.agent == nil || n.agent.Process == nil {
		return
	}
	_ = n.server.Process.Signal(syscall.SIGINT)
	_, _ = n.server.Wait(), n.agent.Wait()
	n.agent = nil
}

// ask calls a method of the agent.
func ask[Reply, Request any](n *Node, method string, request Request) (reply Reply) {
	n.t.Helper()
	if err := n.rpc.Call("Agent."+method, request, &reply); err != nil {
		n.t.Fatalf("%s(%v): %v", method, request, err)
	}
	return reply
}
