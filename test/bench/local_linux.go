package main

import (
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
)

// add starts an ADD of the real flannel and host-local, through the program.
func add(t build.T, n *local.Node, program string, args ...string) int {
	build.Must(t, os.RemoveAll(n.Path("leases")))
	c := n.Command(program, "ADD", n.Entry(program, ""))
	c.Args = append(c.Args, args...)
	return n.Start(c)
}

func readyLinux(t build.T) {
	n := local.New(t, "minimal", "flannel-win")
	build.Copy(t, "linux", "noop", n.Path("bin/flannel"))
	n.Write(local.SubnetFile, local.SubnetEnv)
	n.Write("net.d/10.conf", n.Entry("flannel", ""))
	succeeded(t, n.Wait(n.Start(agent.Command{Args: []string{n.Path("bin/flannel-win"), "install", "--conf-dir", n.Conf, "--bin-dir", n.Bin}})))
	ours, err := netconf.Load(n.Path("net.d/00-hnsgate.conflist"))
	build.Must(t, err)

	through := func(program, entry string) func(float64) time.Duration {
		return func(float64) time.Duration {
			return succeeded(t, n.Wait(n.Start(n.Command(program, "ADD", entry)))).Took()
		}
	}
	entry := n.Entry("flannel-win", "")
	ms := interleave(2001, through("flannel", entry), through("minimal", entry), through("flannel-win", entry), through("flannel-win", string(ours.Passed(0).Bytes())))
	const from = "%.2f ms, and %.2f ms for a minimal wrapper, on %.2f ms"
	report("Time added to ADD on a ready node, Linux", "x", (ms[2]-ms[0])/(ms[1]-ms[0]), 1.6, from, ms[2]-ms[0], ms[1]-ms[0], ms[0])
	report("The same with the installed config", "x", (ms[3]-ms[0])/(ms[1]-ms[0]), 2, from, ms[3]-ms[0], ms[1]-ms[0], ms[0])
}

func fileLatency(t build.T) {
	n := local.New(t, "flannel", "host-local", "poller", "flannel-win")
	through := func(program string, args ...string) func(float64) time.Duration {
		return func(progress float64) time.Duration {
			build.Must(t, os.RemoveAll(n.Path("run")))
			id := add(t, n, program, args...)
			phase(progress, time.Second)
			written := time.Now()
			n.Write(local.SubnetFile, local.SubnetEnv)
			return succeeded(t, n.Wait(id)).Ended.Sub(written)
		}
	}
	ms := interleave(31, through("poller", "file", n.Path(local.SubnetFile), n.Path("bin/flannel")), through("flannel-win"))
	report("subnet.env written, to ADD returned, Linux", "x", ms[1]/ms[0], 1.0/30, "%.1f ms, and %.0f ms with a 1 s poll", ms[1], ms[0])
}

func waitingLinux(t build.T) {
	n := local.New(t, "flannel", "host-local", "flannel-win")
	id := add(t, n, "flannel-win")
	var out agent.Output
	build.Must(t, n.Agent.Peek(id, &out))
	time.Sleep(time.Second)
	report("CPU of a process waiting for a file, Linux", "%", cpuPercent(out.PID), 1, "of one core")
	report("Memory of a waiting process, Linux", " MB", memoryMB(out.PID, "VmHWM"), 12, "peak resident set")
	n.Write(local.SubnetFile, local.SubnetEnv)
	succeeded(t, n.Wait(id))
}
