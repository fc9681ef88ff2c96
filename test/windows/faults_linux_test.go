package windows

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

func answering(op string, answer hnssim.Answer) hnssim.Fault {
	return func(c hnssim.Call) *hnssim.Answer {
		if c.Op == op {
			return &answer
		}
		return nil
	}
}

// withoutV1 also breaks the older API, which is asked first.
func withoutV1(fault hnssim.Fault) hnssim.Fault {
	return func(c hnssim.Call) *hnssim.Answer {
		if c.Op == "GET" && isOwn(c) {
			return new(hnssim.Failure(0x800706b5))
		}
		return fault(c)
	}
}

func TestABrokenHNS(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	failing := func(code uint32) hnssim.Fault { return answering("Enumerate Network", hnssim.Failure(0x80070000|code)) }
	for i, tc := range []struct {
		name  string
		fault hnssim.Fault
		check string
		want  string
	}{
		{"RPC server unavailable", failing(0x6b5), "hns", "the service is stopped or still starting (0x6b5)"},
		{"RPC endpoint not registered", failing(0x6d9), "hns", "the service is stopped or still starting (0x6d9)"},
		{"no such service", failing(0x424), "hns", "the service is stopped or still starting (0x424)"},
		{"the service is not active", failing(0x426), "hns", "the service is stopped or still starting (0x426)"},
		{"the RPC call failed", failing(0x6be), "hns", "the service is stopped or still starting (0x6be)"},
		{"the RPC call did not run", failing(0x6bf), "hns", "the service is stopped or still starting (0x6bf)"},
		{"the manager has stopped", answering("Enumerate Network", hnssim.Failure(0x803b0020)), "hns", "the service is stopped or still starting (0x803b0020)"},
		{"access denied", failing(0x5), "hns", "run as administrator"},
		{"an unknown code", failing(0x1f), "hns", "0x1f"},
		{"the network vanishes", answering("Open Network", hnssim.Failure(hnssim.NetworkNotFound)), "hns", "the object was not found"},
		{"HTML for a list", answering("Enumerate Network", hnssim.Answer{Text: "<html>"}), "hns", "its answer makes no sense"},
		{"an empty network", answering("Query Network", hnssim.Answer{Text: "{}"}), "hns", "its answer makes no sense"},
		{"a null network", answering("Query Network", hnssim.Answer{Null: true}), "hns", "the call crashed"},
		{"half an endpoint", answering("Query Endpoint", hnssim.Answer{Text: "[1"}), "endpoint", "a query to HNS for Calico_ep failed"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s.HNS.SetFault(withoutV1(tc.fault))
			s.Wrap(`"timeout": 1`)
			timesOut(t, s.Call("ADD", "held"), time.Second, ": "+tc.check+": ", tc.want)

			pod := fmt.Sprint("waiting", i)
			s.Wrap(long)
			add := s.Add(pod)
			s.AwaitCheck(pod, tc.check)
			s.HNS.SetFault(nil)
			getsAddress(t, <-add)
		})
	}
}

func TestHNSLacksAnExport(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap(`"timeout": 1`)
	s.DropExports()
	s.HNS.Fail(0x6b5)
	timesOut(t, s.Call("ADD", "web"), time.Second, "hns: ", "missing DLL or export")
}

func TestANetworkThatVanishesBetweenListAndOpenIsAskedForAgain(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap(`"timeout": 0, "gateOnly": true`)
	for _, code := range []uint32{0x80070490, hnssim.NetworkNotFound} {
		var done atomic.Bool
		s.HNS.SetFault(withoutV1(func(c hnssim.Call) *hnssim.Answer {
			if c.Op != "Open Network" || done.Swap(true) {
				return nil
			}
			s.HNS.DeleteNetworks(hnssim.All)
			s.AddNetwork(node.IP)
			return new(hnssim.Failure(code))
		}))
		succeeds(t, s.Call("ADD", "web"))
	}
}

func TestAHungHNS(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	resume := s.HNS.Hang(nil)
	defer resume()
	s.Wrap(`"timeout": 4`)
	timesOut(t, s.Call("ADD", "held"), 4*time.Second, "hns: a query to HNS got no answer")
	s.Wrap(`"timeout": 0`)
	fails(t, s.Call("ADD", "held"), 11, "not ready: hns: a query to HNS got no answer")
	if calls := s.HNS.Calls(); len(calls) != 2 {
		t.Errorf("two ADDs made these calls: %+v", calls)
	}
	awaitGone(t, s, "flannel-win")

	s.Wrap(long)
	add := s.Add("waiting")
	build.Eventually(t, "the call hangs", func() bool { return len(s.HNS.Calls()) == 3 })
	resume()
	getsAddress(t, <-add)
}

func leases(s node.Site) []string {
	return slices.DeleteFunc(s.List(`C:\var\lib\cni\networks\`+s.Network), func(name string) bool { return !strings.HasPrefix(name, "10.") })
}

func TestKilledWhileWaiting(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.Wrap(long)
	add := s.Add("web")
	s.AwaitCheck("web", "subnet-file")
	s.Cancel("web")
	if r := <-add; r.Err == "" || r.Code == 11 {
		t.Errorf("got %+v", r)
	}
	awaitGone(t, s, s.Bin)
	s.BringUp()
	succeeds(t, s.Call("DEL", "web"))
	noPods(t, s)
}

func TestKilledWhileTheRealPluginRuns(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap("")
	// win-overlay is two processes below the wrapper. It stops with an address and an endpoint made.
	var stuck atomic.Bool
	resume := s.HNS.Hang(func(c hnssim.Call) bool { return c.Op == "Modify Namespace" && !stuck.Swap(true) })
	defer resume()
	add := s.Add("web")
	build.Eventually(t, "win-overlay is stuck", stuck.Load)
	if len(leases(s)) != 1 || len(s.HNS.Endpoints()) != 1 || len(s.Processes(s.Bin)) != 3 {
		t.Fatalf("leases %v, endpoints %v, processes %v", leases(s), s.HNS.Endpoints(), s.Processes(s.Bin))
	}

	s.Cancel("web")
	if r := <-add; r.Err == "" {
		t.Errorf("got %+v", r)
	}
	awaitGone(t, s, s.Bin)
	succeeds(t, s.Call("DEL", "web"))
	if len(leases(s)) > 0 || len(s.HNS.Endpoints()) > 0 {
		t.Errorf("left behind: leases %v, endpoints %v", leases(s), s.HNS.Endpoints())
	}
}

func TestTheRealPluginIsNotThereYet(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Wrap(long)
	exe := s.Exe("calico")
	restore := func() { s.Put("recorder", exe) }
	for _, tc := range []struct {
		pod   string
		spoil func() (undo func())
	}{
		{"missing", func() func() { s.Remove(exe); return restore }},
		{"locked", func() func() { return s.Lock(exe) }},
		{"half-written", func() func() { s.Write(exe, s.Read(exe)[:100]); return restore }},
		{"the-wrapper", func() func() { s.Put("calico-win", exe); return restore }},
	} {
		t.Run(tc.pod, func(t *testing.T) {
			undo := tc.spoil()
			add := s.Add(tc.pod)
			s.AwaitCheck(tc.pod, "plugin")
			undo()
			getsAddress(t, <-add)
		})
	}

	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{Stdout: `{"code": 11, "msg": "try again"}`, ExitCode: 1}))
	fails(t, s.Call("ADD", "failing"), 11, "try again")
	if calls := s.Recorder("calico").Calls(); len(calls) != 5 {
		t.Errorf("five pods ran calico %d times", len(calls))
	}

	s.Remove(exe)
	fails(t, s.Call("DEL", "missing"), 999, "there is no calico.exe")
}

func TestAFullOrReadOnlyDiskChangesNoResult(t *testing.T) {
	t.Parallel()
	for _, d := range []node.Deployment{node.RKE2Flannel, node.RKE2Calico} {
		for _, full := range []bool{true, false} {
			t.Run(fmt.Sprint(d.Example, "/full=", full), func(t *testing.T) {
				s := deploy(t, d)
				s.Mount(`C:\var\log\hnsgate`, full)
				s.Mount(node.StateDir, full)
				s.Wrap(`"timeout": 1`)
				s.Write(d.File, "\ufeff"+node.SubnetEnv) // flannel needs a clean copy of this
				timesOut(t, s.Call("ADD", "early"), time.Second, "network: ")

				s.Wrap(long)
				asked := len(s.HNS.Calls())
				add := s.Add("web")
				build.Eventually(t, "the pod waits", func() bool { return len(s.HNS.Calls()) > asked+1 })
				s.AddNetwork(node.IP)
				getsAddress(t, <-add)
				getsAddress(t, s.Call("ADD", "next"))
			})
		}
	}
}

// The wait loop has many more seeds in virtual time. These are on the real binary.
func TestRandomOrdersOfEvents(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.Wrap(long)
	for seed := range uint64(8) {
		s.HNS.DeleteNetworks(hnssim.All)
		id := s.HNS.AddNetwork(hnssim.Network{Name: "Calico", Type: "Overlay", Subnet: node.Subnet})
		s.SetAdapter("Ethernet")
		s.Remove(s.File)
		s.HNS.Fail(0x6b5)
		events := []func(){
			s.WriteFile,
			func() { s.HNS.SetFault(nil) },
			func() { s.HNS.SetManagementIP(id, node.IP) },
			func() { s.SetAdapter("Ethernet", node.IP+"/24") },
			func() { s.HNS.AddEndpoint(id, "Calico_ep") },
		}
		random := rand.New(rand.NewPCG(seed, 0))
		add := s.Add(fmt.Sprint("pod", seed))
		var lastEvent time.Time
		for _, i := range random.Perm(len(events)) {
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			lastEvent = time.Now()
			events[i]()
		}
		getsAddress(t, <-add)
		if calls := s.Recorder("calico").Calls(); len(calls) != int(seed)+1 || calls[seed].Started.Before(lastEvent) {
			t.Fatalf("seed %d: the last event was at %s, and calico ran: %+v", seed, lastEvent, calls[seed:])
		}
	}
}
