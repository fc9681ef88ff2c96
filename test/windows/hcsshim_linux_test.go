package windows

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestAnHNSThatIgnoresFilters(t *testing.T) {
	s := deploy(t, node.Operator)
	s.HNS.AddEndpoint(s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name, n.V2Only = "External", true })), "External_ep")
	s.HNS.IgnoreFilters(isOwn)
	s.Wrap(`"timeout": 2`)
	fails(t, s.Call("ADD", "early"), 11, "network: HNS network Calico does not exist")
	s.HNS.DeleteNetworks(hnssim.All)
	s.AddPods(s.BringUp(), 3, 10)
	s.HNS.DeleteEndpoints("Calico_ep")
	fails(t, s.Call("ADD", "early"), 11, "endpoint: HNS endpoint Calico_ep does not exist")
	s.HNS.AddEndpoint(s.HNS.Networks()[0].ID, "Calico_ep")

	s.HNS.DeleteEndpoints("sandbox1_")
	exits(t, doctor(s, "--brief"), 1, "cut-off: 1 of 3 pods: default/pod1 ")
	runtime := s.ServeCRI(func(string) error { return nil })
	for _, sandbox := range []string{"sandbox0", "sandbox1", "sandbox2"} {
		runtime.Run(sandbox, nil, nil)
	}
	s.Unwrap()
	watch := s.Start(agent.Command{Env: node.CRIEnv, Args: []string{tool(s), "install", "--watch", "--repair"}})
	says(t, watch, "repaired default/pod1 ")
	if stops := runtime.Stops(); !slices.Equal(stops, []string{"in-sandbox1 within 7s", "sandbox1"}) {
		t.Errorf("the runtime was asked to stop %q", stops)
	}
}

func TestATimeoutOfV2DoesNotFailSTATUS(t *testing.T) {
	d := node.RKE2Flannel
	d.Example = "status.conflist"
	s := deploy(t, d)
	s.WriteFile()
	s.AddNetwork("")
	s.Wrap("")
	fails(t, s.Call("STATUS", ""), 50, "management-ip: ")
	defer s.HNS.Hang(func(c hnssim.Call) bool { return c.Op != "GET" })()
	succeeds(t, s.Call("STATUS", ""))
}

func TestThePublicWaitDoesNotListEndpointsAtEachPoll(t *testing.T) {
	s := deploy(t, node.Operator)
	id := s.BringUpIn(large)
	s.HNS.DeleteEndpoints("Calico_ep")
	s.Put("poller", `C:\poller.exe`)
	waiter := s.Start(agent.Command{Args: []string{`C:\poller.exe`, "wait", "Calico"}})
	count := func(op, id string) int {
		return len(slices.DeleteFunc(s.HNS.Calls(), func(c hnssim.Call) bool { return c.Op != op || !strings.HasPrefix(c.ID, id) }))
	}
	build.Eventually(t, "it has polled ten times", func() bool {
		time.Sleep(50 * time.Millisecond)
		return count("Enumerate Endpoint", "") >= 10
	})
	if lists := count("GET", "/endpoints/"); lists != 1 {
		t.Errorf("it made %d lists", lists)
	}
	s.HNS.AddEndpoint(id, "Calico_ep")
	exits(t, waiter.Wait(), 0)
}
