package windows

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// These tests count calls and bytes. The benchmarks have the times.

// ownCost returns what hnsgate asks of HNS while do runs.
func ownCost(s node.Site, do func()) (calls, bytes int) {
	before := len(ownCalls(s))
	do()
	made := ownCalls(s)[before:]
	_, bytes = hnssim.Cost(made...)
	return len(made), bytes
}

var large = node.Cluster{Pods: 100, RemoteEndpoints: 25_000, LoadBalancers: 1000}

func TestAReadyNodeNeverListsTheCluster(t *testing.T) {
	t.Parallel()
	for _, d := range []node.Deployment{node.RKE2Flannel, node.Operator, node.HostGW} {
		t.Run(d.Example, func(t *testing.T) {
			s := deploy(t, d)
			s.BringUpIn(large)
			s.Wrap("")
			config := `{"cniVersion": "1.1.0", "name": "` + s.Network + `", "readiness": {"gateOnly": true}}`
			for _, verb := range []string{"ADD", "STATUS", "CHECK"} {
				name := strings.TrimSuffix(strings.TrimPrefix(installed(s), s.Bin+`\`), ".exe")
				calls, bytes := ownCost(s, func() { exits(t, s.Start(direct(s, name, verb, config)).Wait(), 0) })
				if calls == 0 || calls > 5 || bytes > 5000 {
					t.Errorf("%s: %d calls, %d bytes", verb, calls, bytes)
				}
			}
			if calls, bytes := ownCost(s, func() { getsAddress(t, s.Call("ADD", "web")) }); calls > 3 || bytes > 5000 {
				t.Errorf("a whole ADD: %d calls, %d bytes", calls, bytes)
			}
		})
	}
}

func TestAnEndpointThatOnlyV1ShowsIsListedForOnceAndAnAbsentOneRarely(t *testing.T) {
	s := deploy(t, node.Operator)
	id := s.BringUpIn(large)
	s.HNS.DeleteEndpoints("Calico_ep")
	s.HNS.PutEndpoint(hnssim.Endpoint{Name: "Calico_ep", NetworkID: id, OnlyIn: "v1"})
	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{}))
	s.Wrap(long)
	lists := func() int {
		return len(slices.DeleteFunc(ownCalls(s), func(c hnssim.Call) bool { return c.ID != "/endpoints/" }))
	}
	for _, pod := range []string{"first", "second", "third"} {
		getsAddress(t, s.Call("ADD", pod))
	}
	if lists() != 1 {
		t.Errorf("three pods made %d lists", lists())
	}

	s.HNS.DeleteEndpoints("Calico_ep")
	adds := s.Crowd("held", 1)
	adds = append(adds, s.Crowd("more", 3)...)
	if calls, bytes := ownCost(s, func() { time.Sleep(3 * time.Second) }); lists() != 2 || calls == 0 || bytes > 20_000 {
		t.Errorf("waiting pods: %d lists in all, and then %d calls for %d bytes", lists(), calls, bytes)
	}
	s.HNS.AddEndpoint(id, "Calico_ep")
	for _, add := range adds {
		getsAddress(t, <-add)
	}
}

func TestTheWatcherAsksAboutThisNodeAndTheProbeAsksNothing(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUpIn(large)
	probeCalls := func(code int, want string) int {
		t.Helper()
		before := len(s.HNS.Calls())
		out := doctor(s, "--brief")
		exits(t, out, code, want)
		return len(slices.DeleteFunc(s.HNS.Calls()[before:], func(c hnssim.Call) bool { return c.PID != fmt.Sprint(out.PID) }))
	}
	s.HNS.Charge()
	watch := s.Start(agent.Command{Args: []string{tool(s), "install", "--watch"}})
	says(t, watch, "the node is ready")
	if calls := probeCalls(0, "ready\n"); calls != 0 {
		t.Errorf("the probe made %d calls", calls)
	}
	if calls, bytes := ownCost(s, func() { time.Sleep(11 * time.Second) }); calls > 3*4+large.Pods || bytes > 3*10_000+large.Pods*1100 {
		t.Errorf("up to three looks and one scan of the pods made %d calls, for %d bytes", calls, bytes)
	}

	s.HNS.DeleteEndpoints("sandbox7_")
	says(t, watch, "a pod is cut off: default/pod7 ")
	if calls := probeCalls(1, "cut-off: 1 of 100 pods: default/pod7 "); calls != 0 {
		t.Errorf("the probe made %d calls", calls)
	}
	if lists := slices.DeleteFunc(ownCalls(s), func(c hnssim.Call) bool { return c.ID != "/endpoints/" }); len(lists) != 1 {
		t.Errorf("it listed all endpoints %d times", len(lists))
	}
	watch.Kill()
	if probeCalls(1, "cut-off: 1 of 100 pods: default/pod7 ") == 0 {
		t.Error("the probe trusts a watcher that has ended")
	}
}
