package windows

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
	"github.com/hnsgate/hnsgate/test/recorder"
)

func TestASlowHNSIsNotBroken(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Write(s.ConfPath(), strings.Replace(s.Unwrapped(), "1.0.0", "1.1.0", 1))
	install(t, s)
	slowly := func(perCall time.Duration) { // only for hnsgate, to keep the test short
		s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
			if isOwn(c) {
				time.Sleep(perCall)
			}
			return nil
		})
	}
	slowly(3500 * time.Millisecond)
	succeeds(t, s.Call("STATUS", ""))
	exits(t, doctor(s), 0, "warn    hns", "a query took ", "The pod network is ready")

	asked := len(ownCalls(s))
	add := s.Add("web")
	build.Eventually(t, "the first look is under way", func() bool { return len(ownCalls(s)) > asked })
	s.Write(s.Conf+`\calico-kubeconfig`, "a write that delays no pod of a ready node")
	getsAddress(t, <-add)
	if len(ownCalls(s)) > asked+5 {
		t.Errorf("calls: %+v", ownCalls(s)[asked:])
	}
}

func TestASilentHNSHoldsNoPodOnceTheNetworkHasPassed(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap(`"timeout": 2`)
	resume := s.HNS.Hang(isOwn)
	timesOut(t, s.Call("ADD", "first"), 2*time.Second, "hns: ")
	resume()
	getsAddress(t, s.Call("ADD", "second"))

	defer s.HNS.Hang(isOwn)()
	getsAddress(t, s.Call("ADD", "third"))
	if last := s.Log()[len(s.Log())-1]; last.Msg != "delegated" || !last.IsSilence() {
		t.Errorf("the log ends with %+v", last)
	}
	s.Remove(s.Exe("flannel"))
	timesOut(t, s.Call("ADD", "fourth"), 2*time.Second, "plugin: ")
}

func TestCalicoGetsToRemakeWhatItLost(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Activate(strings.NewReplacer("0.3.1", "1.1.0", `"hnsgate-calico",`, `"hnsgate-calico", "readiness": {"timeout": 1},`).Replace(s.Config()))
	s.Put("calico-win", installed(s))
	for _, tc := range []struct {
		check string
		lose  func()
	}{
		{"network", func() { s.HNS.DeleteNetworks(hnssim.All) }},
		{"endpoint", func() { s.HNS.DeleteEndpoints("Calico_ep") }},
	} {
		t.Run(tc.check, func(t *testing.T) {
			getsAddress(t, s.Call("ADD", "before"))
			tc.lose()
			timesOut(t, s.Call("ADD", "held"), time.Second, tc.check+": ")
			fails(t, s.Call("STATUS", ""), 50, tc.check+": ")
			s.AgeMarks(45 * time.Second)
			succeeds(t, s.Call("STATUS", ""))
			getsAddress(t, s.Call("ADD", "fixing"))
			contains(t, doctor(s).Stdout, "ok      network", "ok      endpoint")
		})
	}
	contains(t, s.Read(node.LogFile), `"reason":"handed-over"`)
}

func TestWhatWaitingCannotFixHoldsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap(`"timeout": 1`)
	s.Write(node.SubnetFile, strings.Replace(node.SubnetEnv, "10.42.0.0", "10.244.0.0", 1))
	getsAddress(t, s.Call("ADD", "outside"))
	exits(t, unwrapLines(doctor(s)), 0, "warn subnet-file", "Network in flannel's net-conf.json")

	s.Put("recorder", s.Exe("sdnbridge"))
	build.Must(t, s.Recorder("sdnbridge").SetScript(recorder.Script{Attach: true, Makes: "L2Bridge"}))
	s.Activate(`{"name": "own", "cniVersion": "0.3.0", "plugins": [{"type": "flannel-win", "readiness": {"plugin": "sdnbridge", "timeout": 1}}]}`)
	getsAddress(t, s.Call("ADD", "makes-it"))
	getsAddress(t, s.Call("ADD", "finds-it"))
}

func TestObservingFailsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.AddNetwork("")
	install(t, s, "--observe", "--timeout", "200")
	add := s.Add("web")
	s.AwaitCheck("web", "management-ip")
	s.Write(s.Conf+`\kubeconfig`, "x")
	getsAddress(t, <-add)

	// flannel takes this file as it is, with no clean copy.
	install(t, s, "--timeout=")
	s.Write(node.SubnetFile, strings.Replace(node.SubnetEnv, "true", "True", 1))
	for _, dir := range []string{node.StateDir, `C:\users`, `C:\windows\temp`} {
		s.Mount(dir, true)
	}
	getsAddress(t, s.Call("ADD", "full-disk"))
	contains(t, s.Read(node.LogFile), "needs a clean copy")
}

func TestASubnetFileFromTheLastBootIsRewrittenUnderThePlugin(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.Reboot()
	s.AddNetwork(node.IP)
	s.Wrap("")
	s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
		if c.Op == "Create Endpoint" {
			s.WriteFile()
		}
		return nil
	})
	fails(t, s.Call("ADD", "web"), 11, "network is not ready: confirm: "+node.SubnetFile+" was rewritten")
	succeeds(t, s.Call("DEL", "web"))
	getsAddress(t, s.Call("ADD", "web"))
}

func TestConfirm(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.WriteFile()
	// add runs an ADD in whose second half the network goes.
	add := func(settings string, then func()) agent.Result {
		s.HNS.SetFault(nil)
		s.HNS.DeleteNetworks(hnssim.All)
		s.AddNetwork(node.IP)
		s.Wrap(settings)
		once := sync.OnceFunc(func() { s.HNS.DeleteNetworks(hnssim.All); then() })
		s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
			if c.ID == "/globals/version" && len(s.HNS.Endpoints()) > 1 {
				once()
			}
			return nil
		})
		return s.Call("ADD", "web")
	}
	fails(t, add("", func() {}), 11, "network is not ready: confirm: HNS network Calico was deleted")
	succeeds(t, s.Call("DEL", "web"))
	fails(t, add("", func() { s.AddNetwork(node.IP) }), 11, "confirm: HNS network Calico was replaced")
	getsAddress(t, add(`"skip": ["confirm"]`, func() {}))
	getsAddress(t, add(`"timeout": 0, "onTimeout": "delegate"`, func() {}))
	if last := s.Log()[len(s.Log())-1]; last.Msg != "warning" || last.Check != "confirm" {
		t.Errorf("the log ends with %+v", last)
	}
	var resume func()
	getsAddress(t, add("", func() { resume = s.HNS.Hang(isOwn) }))
	resume()
}

func TestCalicoIsLeftToFixWhatItCan(t *testing.T) {
	s := deploy(t, node.Operator)
	s.Wrap(`"timeout": 1`)
	s.HNS.AddNetwork(hnssim.Network{Name: "External", Type: "Overlay", Subnet: "192.168.255.0/30", ManagementIP: node.IP})
	leftToPluginAfter := func(wait time.Duration, pod string, words ...string) {
		t.Helper()
		timesOut(t, s.Call("ADD", pod), time.Second, words...)
		s.AgeMarks(wait - 20*time.Second)
		timesOut(t, s.Call("ADD", pod), time.Second)
		s.AgeMarks(20 * time.Second)
		getsAddress(t, s.Call("ADD", pod))
		getsAddress(t, s.Call("ADD", "after-"+pod))
	}
	replaceBy := func(n hnssim.Network) {
		s.HNS.DeleteNetworks(func(n hnssim.Network) bool { return n.Name == "Calico" })
		if n.Name != "" {
			s.HNS.AddEndpoint(s.HNS.AddNetwork(n), "Calico_ep")
		}
	}
	leftToPluginAfter(10*time.Minute, "no-start-up", "network: ")

	replaceBy(hnssim.Network{Name: "Calico", Type: "Overlay", Subnet: "10.42.7.0/24", ManagementIP: node.IP})
	getsAddress(t, s.Call("ADD", "other-subnet")) // its ADD makes the network again, with the pod on it
	replaceBy(hnssim.Network{Name: "Calico", Type: "L2Bridge", Subnet: node.Subnet, ManagementIP: node.IP})
	leftToPluginAfter(45*time.Second, "other-type", "of type L2Bridge")

	replaceBy(hnssim.Network{})
	s.SetAdapter("Ethernet", "192.0.2.77/24")
	leftToPluginAfter(45*time.Second, "new-address", "has been deleted since")
}

// The unit tests have the bounds themselves, in virtual time.
func TestASlowHNSDoesNotStretchTheTimeout(t *testing.T) {
	s := deploy(t, node.Operator)
	s.BringUp()
	s.Wrap(`"timeout": 4`)
	s.HNS.SetFault(func(c hnssim.Call) *hnssim.Answer {
		if isOwn(c) {
			time.Sleep(3500 * time.Millisecond)
		}
		return nil
	})
	getsAddress(t, s.Call("ADD", "web"))
	// The query for the endpoint is cut off. On a loaded machine, so is the last read of the adapters.
	last := s.Log()[len(s.Log())-1]
	if last.Msg != "delegated" || !last.IsSilence() {
		t.Errorf("the log ends with %+v", last)
	}
	if last.Check != "endpoint" && last.Check != "interface" {
		t.Errorf("the check without an answer is %s", last.Check)
	}
	if calls := ownCalls(s); len(calls) > 3 {
		t.Errorf("it made %d calls", len(calls))
	}
}

func TestABurstOnASerialHNSAllStarts(t *testing.T) {
	s := deployAlone(t, node.RKE2Calico)
	s.BringUp()
	build.Must(t, s.Recorder("calico").SetScript(recorder.Script{})) // the replay has the plugin's own load
	install(t, s)
	s.HNS.Slow(100 * time.Millisecond)
	var adds []<-chan agent.Result
	for i := range 40 {
		adds = append(adds, s.Add(fmt.Sprint("pod", i)))
	}
	for _, add := range adds {
		getsAddress(t, <-add)
	}
}
