package windows

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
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

// The victim is caught in the middle of a poll, so it certainly has the mutex.
func TestAFrozenOrKilledWaiterHoldsNobody(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.Wrap("")
	for _, kill := range []bool{false, true} {
		s.HNS.DeleteNetworks(hnssim.All)
		s.Remove(node.LogFile)
		id := s.AddNetwork("")
		waiters := map[string]node.Process{}
		for range 4 {
			p := s.Start(direct(s, "flannel-win", "ADD", `{"cniVersion": "1.0.0", "name": "flannel.4096", "readiness": {"gateOnly": true, `+long+`}}`))
			waiters[fmt.Sprint(p.Peek().PID)] = p
		}
		build.Eventually(t, "all wait", func() bool { return len(s.Log()) == len(waiters) })
		var caught atomic.Bool
		victim := make(chan string, 1)
		resume := s.HNS.Hang(func(c hnssim.Call) bool {
			if caught.Swap(true) {
				return false
			}
			victim <- c.PID
			return true
		})
		defer resume()
		pid := <-victim
		if kill {
			waiters[pid].Kill()
		}

		ready := time.Now()
		s.HNS.SetManagementIP(id, node.IP)
		for other, p := range waiters {
			if other == pid {
				continue
			}
			exits(t, p.Wait(), 0)
			if time.Since(ready) > slack {
				t.Errorf("killed: %t; held for %s", kill, time.Since(ready))
			}
		}
		waiters[pid].Kill()
	}
}

func TestAPodThatWaitsForAnotherNetworkHoldsNobody(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.WriteFile()
	s.Wrap("")
	start := func(network string) node.Process {
		return s.Start(direct(s, "flannel-win", "ADD", `{"cniVersion": "1.0.0", "name": "`+network+`", "readiness": {"gateOnly": true, `+long+`}}`))
	}
	red, blue := start("red"), start("blue")

	build.Eventually(t, "both poll at the same time", func() bool {
		return len(slices.CompactFunc(s.HNS.CallsDuring(time.Second), func(a, b hnssim.Call) bool { return a.PID == b.PID })) > 6
	})
	s.HNS.AddNetwork(with(func(n *hnssim.Network) { n.Name = "blue" }))
	exits(t, blue.Wait(), 0)
	if out := red.Kill(); out.Stdout != "" {
		t.Errorf("red ended: %s", out)
	}
}
