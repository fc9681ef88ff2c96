package windows

import (
	"testing"
	"time"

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
	timesOut(t, s.Call("ADD", "held"), time.Second, "boot: HNS network Calico is left over", "within 10 min")
	s.AgeMarks(9 * time.Minute)
	timesOut(t, s.Call("ADD", "held"), time.Second, "within 1 min")
	s.AgeMarks(time.Minute)
	getsAddress(t, s.Call("ADD", "accepted"))
	contains(t, s.Read(node.LogFile), "accepting HNS network Calico")
}

func TestLostMemoryHoldsNoPod(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Wrap(`"timeout": 0`)
	getsAddress(t, s.Call("ADD", "a"))
	s.DeleteMarks()
	getsAddress(t, s.Call("ADD", "b"))

	s.Write(node.StateDir+`\boot-Calico.json`, "\x00\x00\x00")
	s.Reboot()
	getsAddress(t, s.Call("ADD", "c"))
	s.Reboot()
	fails(t, s.Call("ADD", "d"), 11, "not ready: boot: ")
}

func TestInstallTeachesTheBootCheckOnADrainedNode(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	exits(t, s.Run(tool(s), "install", "--timeout", "200"), 0)
	s.Reboot()
	startCalico(t, s, "web", false)
}
