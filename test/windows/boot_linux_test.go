package windows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/agent"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// startCalico is the first start of Calico in a boot, while the pod waits.
func startCalico(t *testing.T, s node.Site, pod string, marker bool) {
	t.Helper()
	add := s.Add(pod)
	s.AwaitCheck(pod, "boot")
	s.HNS.DeleteNetworks(hnssim.All)
	if marker {
		s.WriteCalicoMarker()
	}
	id := s.BringUp()
	getsAddress(t, <-add)
	if last := s.Pods()[len(s.Pods())-1]; last.Network.ID != id {
		t.Fatalf("the pod is on %+v", last.Network)
	}
}

func TestLeftoverUnderRKE2(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	old := s.BringUp()
	s.Wrap(long)
	getsAddress(t, s.Call("ADD", "first-run"))
	contains(t, s.Read(node.StateDir+`\boot-Calico.json`), `"version":1`, old)

	s.Reboot()
	s.Unwrap()
	getsAddress(t, s.Call("ADD", "unwrapped"))
	if s.Pods()[1].Network.ID != old {
		t.Error("without the wrapper the pod should have joined the leftover")
	}
	s.Wrap(long)
	startCalico(t, s, "second-boot", false)
	s.Reboot()
	startCalico(t, s, "third-boot", false)
}

func TestLeftoverUnderCalicosScripts(t *testing.T) {
	s := deploy(t, node.Operator)
	s.WriteCalicoMarker()
	s.BringUp()
	s.Reboot()
	s.Wrap(long)
	startCalico(t, s, "first-run", true)

	// In this boot Calico makes a network that no pod sees.
	s.Reboot()
	s.HNS.DeleteNetworks(hnssim.All)
	s.WriteCalicoMarker()
	s.BringUp()
	s.Reboot()
	startCalico(t, s, "after-an-idle-boot", true)
}

func TestALeftoverIsAcceptedInTheEnd(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Wrap(`"timeout": 1`)
	getsAddress(t, s.Call("ADD", "before"))
	s.Reboot()
	timesOut(t, s.Call("ADD", "held"), time.Second, "boot: HNS network Calico is left over", "pods are held for the agent's start-up, until ", "calico-node-windows")
	s.AgeMarks(9 * time.Minute)
	timesOut(t, s.Call("ADD", "held"), time.Second, "boot: ")
	s.AgeMarks(time.Minute)
	getsAddress(t, s.Call("ADD", "accepted"))
	contains(t, s.Read(node.LogFile), "pods are no longer held")
	exits(t, unwrapLines(doctor(s)), 0, "warn boot HNS network Calico is left over", "start-up has not run")
}

func TestLostMemoryHoldsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	// A pod that was held for a leftover would fail, since that hold is longer than this timeout.
	s.Wrap(long)
	getsAddress(t, s.Call("ADD", "a"))
	s.DeleteMarks()
	getsAddress(t, s.Call("ADD", "b"))

	s.Write(node.StateDir+`\boot-Calico.json`, "\x00\x00\x00")
	s.Reboot()
	getsAddress(t, s.Call("ADD", "c"))
	s.Reboot()
	startCalico(t, s, "d", false)
}

func TestInstallTeachesTheBootCheckOnADrainedNode(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	install(t, s, "--timeout", "200")
	s.Reboot()
	startCalico(t, s, "web", false)
}

func TestPodsAreHeldFromEachStartOfRKE2UntilItsStartUpOfCalicoIsOver(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.Wrap(long)
	rke2 := s.StartRKE2()
	s.Write(`C:\var\lib\rancher\rke2\agent\lastBootTime.txt`, "a date")
	startUp := func() { s.Write(node.RKE2Logs+"calico-node.log", "a line") }
	startUp()
	id := s.BringUp()
	getsAddress(t, s.Call("ADD", "first"))
	for _, tc := range []struct {
		pod  string
		then func()
	}{
		{"kept", startUp},
		{"felix", func() { s.StartNetworkAgent() }},
		{"cleaned-up", func() { s.HNS.DeleteNetworks(hnssim.All); startUp(); id = s.BringUp() }},
	} {
		rke2.Kill()
		rke2 = s.StartRKE2()
		add := s.Add(tc.pod)
		s.AwaitCheck(tc.pod, "boot")
		contains(t, s.Log()[len(s.Log())-1].Seen, "RKE2 started at ")
		tc.then()
		getsAddress(t, <-add)
		if last := s.Pods()[len(s.Pods())-1]; last.Network.ID != id {
			t.Fatalf("%s is on %+v", tc.pod, last.Network)
		}
	}
}

// addUntilTheLookEnds adds a pod to a node that observes, and is not ready. Such an ADD looks
// for only a second, so on a loaded machine it can take several tries until one finds the fault.
// spoil runs before each try, because the real plugin of the last one may have mended the node.
func addUntilTheLookEnds(t *testing.T, s node.Site, pod string, spoil func()) {
	build.Eventually(t, "an ADD of "+pod+" finds the fault", func() bool {
		spoil()
		linesBefore := len(s.Log())
		s.Call("ADD", pod)
		for _, e := range s.Log()[linesBefore:] {
			if e.EndsAWait() && !e.IsSilence() {
				return true
			}
		}
		s.Call("DEL", pod)
		return false
	})
}

// Two pods come while the leftover is there, one after it is deleted, and one when the node is ready.
func TestTheReportOfABoot(t *testing.T) {
	for mode, want := range map[string]string{"--enforce": "enforce 3 0 2 0", "--observe": "observe 0 3 0 2"} {
		t.Run(mode, func(t *testing.T) {
			s := deploy(t, node.RKE2Calico)
			s.BringUp()
			install(t, s, mode)
			s.Reboot()
			come := func(name string, count int, spoil func()) []<-chan agent.Result {
				if mode == "--enforce" {
					spoil()
					return s.Crowd(name, count)
				}
				for i := range count {
					addUntilTheLookEnds(t, s, fmt.Sprint(name, i), spoil)
				}
				return nil
			}
			adds := come("early", 2, func() {})
			time.Sleep(3500 * time.Millisecond) // one may have relied on the other's look, which is no evidence of when it came
			adds = append(adds, come("between", 1, func() { s.HNS.DeleteNetworks(hnssim.All) })...)
			if mode == "--enforce" {
				s.BringUp()
			}
			for _, add := range adds {
				getsAddress(t, <-add)
			}
			getsAddress(t, s.Call("ADD", "late"))
			var report struct {
				Boots []struct {
					Mode                               string
					Held, WouldHaveHeld, Saved, CutOff int
				}
			}
			build.Must(t, json.Unmarshal([]byte(doctor(s, "--json", "--since", "1d").Stdout), &report))
			if got := fmt.Sprint(report.Boots[len(report.Boots)-1]); got != "{"+want+"}" {
				t.Errorf("got %s in\n%s", got, s.Read(node.LogFile))
			}
			const metrics = `C:\metrics\hnsgate.prom`
			s.Start(agent.Command{Args: []string{tool(s), "install", "--watch", "--metrics-file", metrics}})
			gauge := map[string]string{"--enforce": `{outcome="saved"} 2`, "--observe": `{outcome="cut_off"} 2`}[mode]
			build.Eventually(t, "a late watcher exports that", func() bool { return strings.Contains(s.Read(metrics), gauge) })
		})
	}
}

func TestARebootAndARestartOfRKE2CutOffEarlyPodsOnlyWhenUnwrapped(t *testing.T) {
	for name, isWrapped := range map[string]bool{"wrapped": true, "unwrapped": false} {
		t.Run(name, func(t *testing.T) {
			s := deploy(t, node.RKE2Calico)
			if isWrapped {
				s.Wrap(long)
			}
			startUp := func() {
				s.Write(`C:\var\lib\rancher\rke2\agent\lastBootTime.txt`, "a date")
				s.HNS.DeleteNetworks(hnssim.All)
				s.Write(node.RKE2Logs+"calico-node.log", "a line")
				s.BringUp()
			}
			s.StartRKE2()
			startUp()
			getsAddress(t, s.Call("ADD", "first"))
			s.Reboot()
			for _, pod := range []string{"after-the-reboot", "after-the-restart"} {
				s.StartRKE2() // the one before it has not exited yet
				add := s.Add(pod)
				if isWrapped {
					s.AwaitCheck(pod, "boot")
					startUp()
				}
				getsAddress(t, <-add)
				if !isWrapped {
					startUp()
				}
				endpoint := s.Pods()[len(s.Pods())-1].Endpoint
				if works := slices.ContainsFunc(s.HNS.Endpoints(), func(e hnssim.Endpoint) bool { return e.Name == endpoint }); works != isWrapped {
					t.Errorf("%s has its endpoint: %t", pod, works)
				}
			}
		})
	}
}
