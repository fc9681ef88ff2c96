package main

import (
	"os"
	"time"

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
	n := local.New(t, "flannel", "host-local", "minimal", "flannel-win")
	n.Write(local.SubnetFile, local.SubnetEnv)
	through := func(program string) func(float64) time.Duration {
		return func(float64) time.Duration { return succeeded(t, n.Wait(add(t, n, program))).Took() }
	}
	ms := interleave(1001, through("flannel"), through("minimal"), through("flannel-win"))
	report("Time added to ADD on a ready node, Linux", "x", (ms[2]-ms[0])/(ms[1]-ms[0]), 2,
		"%.2f ms, and %.2f ms for a minimal wrapper, on %.2f ms", ms[2]-ms[0], ms[1]-ms[0], ms[0])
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
	report("Memory of a waiting process, Linux", " MB", peakMB(t, out.PID), 12, "peak resident set")
	n.Write(local.SubnetFile, local.SubnetEnv)
	succeeded(t, n.Wait(id))
}
