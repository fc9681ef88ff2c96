package windows

import (
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// Calico's start-up keeps failing, so there is only its placeholder.
func TestLettingPodsThroughIsNotBeingReady(t *testing.T) {
	s := deploy(t, node.Operator)
	s.HNS.AddNetwork(hnssim.Network{Name: "External", Type: "Overlay", Subnet: "192.168.255.0/30", ManagementIP: node.IP})
	s.Write(s.ConfPath(), strings.Replace(s.Unwrapped(), "1.0.0", "1.1.0", 1))
	install(t, s, "--timeout", "1")
	// On a slow machine the loss is timed anew, but only once.
	build.Eventually(t, "the hold has run out", func() bool {
		s.AgeMarks(10 * time.Minute)
		return s.Call("STATUS", "").Err == ""
	})

	const fault = "network: HNS network Calico does not exist"
	exits(t, doctor(s, "--brief"), 1, fault)
	exits(t, doctor(s), 1, "The pod network is not ready.")
	exits(t, s.Run(tool(s), "wait", "--timeout", "0"), 1, fault)
	const metrics = `C:\metrics\hnsgate.prom`
	s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--metrics-file", metrics}})
	build.Eventually(t, "the metrics name the fault", func() bool {
		s.AgeMarks(10 * time.Minute)
		return strings.Contains(s.Read(metrics), `hnsgate_failing_check{check="network",reason="handed-over"} 1`)
	})
	contains(t, s.Read(metrics), "hnsgate_ready 0")

	getsAddress(t, s.Call("ADD", "makes-it"))
	build.Eventually(t, "the node is ready", func() bool { return strings.Contains(s.Read(metrics), "hnsgate_ready 1") })
}
