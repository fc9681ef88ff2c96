package windows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestAHundredPods(t *testing.T) {
	s := deployAlone(t, node.RKE2Flannel)
	s.WriteFile()
	id := s.AddNetwork("")
	s.Wrap(long)
	// The log is one line short of its cap, so the crowd also rotates it.
	s.Write(node.LogFile, strings.Repeat(`{"msg":"older"}`+"\n", 1<<16-20))

	adds := s.Crowd("first", 1)
	one := len(s.HNS.CallsDuring(4 * time.Second))
	adds = append(adds, s.Crowd("crowd", 99)...)
	if hundred := len(s.HNS.CallsDuring(4 * time.Second)); one == 0 || hundred == 0 || hundred > 3*one {
		t.Errorf("one pod made %d calls, and a hundred made %d", one, hundred)
	}

	s.HNS.SetManagementIP(id, node.IP)
	addresses := map[string]bool{}
	for _, add := range adds {
		r := <-add
		getsAddress(t, r)
		addresses[r.IP] = true
	}
	if len(addresses) != 100 {
		t.Errorf("%d addresses", len(addresses))
	}
	for _, path := range []string{node.LogFile, node.LogFile + ".1"} {
		log := s.Read(path)
		if log == "" || len(log) > 1<<20 {
			t.Errorf("%s has %d bytes", path, len(log))
		}
		for line := range strings.Lines(log) {
			if !json.Valid([]byte(line)) {
				t.Fatalf("%s has the line %q", path, line)
			}
		}
	}
}

func TestWaitersInLineReportWhatIsTrueAtTheirDeadline(t *testing.T) {
	s := deployAlone(t, node.RKE2Flannel)
	s.WriteFile()
	s.Wrap(`"timeout": 10`)
	adds := s.Crowd("pod", 20)
	s.AddNetwork("")
	for _, add := range adds {
		timesOut(t, <-add, 10*time.Second, "management-ip: ")
	}
}

func TestAFrozenOrKilledWaiterHoldsNobody(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		s.HNS.DeleteNetworks(hnssim.All)
		id := s.AddNetwork("")
		s.Wrap(long)
		name := fmt.Sprint("signal", int(signal))
		victim := s.Crowd(name+"victim", 1)[0]
		time.Sleep(300 * time.Millisecond) // alone, it has the turn
		pid := s.Processes("flannel-win")[0]
		build.Must(t, syscall.Kill(pid, signal))

		adds := s.Crowd(name+"other", 3)
		s.HNS.SetManagementIP(id, node.IP)
		for _, add := range adds {
			r := <-add
			if getsAddress(t, r); r.Took() > time.Minute {
				t.Errorf("%v: held for %s", signal, r.Took())
			}
		}
		if signal == syscall.SIGSTOP {
			build.Must(t, syscall.Kill(pid, syscall.SIGCONT))
		}
		<-victim
	}
}

func TestPodsOfDifferentNetworksDoNotShareTurns(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.Wrap("")
	start := func(network string) node.Process {
		return s.Start(direct(s, "flannel-win", "ADD", `{"cniVersion": "1.0.0", "name": "`+network+`", "readiness": {"gateOnly": true, `+long+`}}`))
	}
	red, blue := start("red"), start("blue")

	// If they shared turns, the caller would change only once in a slot of seconds.
	build.Eventually(t, "both poll at the same time", func() bool {
		return len(slices.CompactFunc(s.HNS.CallsDuring(time.Second), func(a, b hnssim.Call) bool { return a.PID == b.PID })) > 6
	})
	s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name = "blue" }))
	exits(t, blue.Wait(), 0)
	if out := red.Kill(); out.Stdout != "" {
		t.Errorf("red ended: %s", out)
	}
}
