package replay

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// site is the machine of a simulated node.
type site struct{ node.Site }

// Wine has no tentative addresses.
func (s site) setAddress(a addressState) {
	if a == usable {
		s.SetAdapter("Ethernet", node.IP+"/24")
	} else {
		s.SetAdapter("Ethernet")
	}
}

func (s site) writeFile(content string) { s.Write(s.File, content) }

func (s site) writeMarker(of kind) {
	if of == calicoRKE2 {
		s.Write(`C:\var\lib\rancher\rke2\agent\lastBootTime.txt`, "a date")
	} else {
		s.WriteCalicoMarker()
	}
}

func (s site) writeStartUpLog() { s.Write(node.RKE2Logs+"calico-node.log", "a line") }

func (s site) start(program string, args ...string) { s.StartIdle(`C:\agent\`+program+".exe", args...) }

// tempting reports whether a pod arrives well inside a time in which the real plugins wrongly succeed.
func (s script) tempting() bool {
	const margin = 6 * time.Second
	from, to := time.Duration(0), s.agent[0].after // until Calico cleans up
	if s.kind == flannel {
		from, to = to, to+s.agent[1].after+s.agent[2].after // until the address is back
	}
	return s.oldFile != "" && slices.ContainsFunc(s.arrivals[:], func(at time.Duration) bool { return at > from && at+margin < to })
}

// foreseeable reports whether a look can foresee all that is to come: the node stays ready once it is.
func (s script) foreseeable() bool {
	return !s.flaps && s.oldFile != node.SubnetEnv && s.later == nil && s.downFor == 0 && !s.onlyRKE2Restarts
}

// A few of the same boots, three times as fast, with the real binaries. This shows that the
// models behave as the programs do, in boots whose outcome does not hang on their timing.
func TestBootsOnTheSimulatedNode(t *testing.T) {
	for _, k := range []kind{flannel, calicoScripts, calicoRKE2} {
		s := newScript(0)
		for s.kind != k || s.l2bridge || !s.earlyIsFatal || !s.foreseeable() || !s.tempting() {
			s = newScript(s.seed + 1)
		}
		for _, wrapped := range []bool{false, true} {
			t.Run(fmt.Sprintf("seed=%d/wrapped=%t", s.seed, wrapped), func(t *testing.T) {
				t.Parallel()
				if lost := playWithRealBinaries(t, s, wrapped); wrapped != (lost == 0) {
					t.Errorf("%d pods are without a network", lost)
				}
			})
		}
	}
}

func playWithRealBinaries(t *testing.T, boot script, wrapped bool) (lost int) {
	deployment := node.RKE2Calico
	if boot.kind == flannel {
		deployment = node.RKE2Flannel
	}
	s := node.Deploy(t, deployment)
	if wrapped {
		s.Wrap(`"timeout": 7`)
	}
	w := newWorld(boot, s.HNS, site{s}, 3)
	w.earlierBoot(func() { s.Call("ADD", "earlier") }, s.Reboot)
	var wg sync.WaitGroup
	var fileRead [podsPerBoot]string
	wg.Go(w.play)
	for i, began := 0, time.Now(); i < podsPerBoot; i++ {
		wg.Go(func() {
			w.sleep(w.arrivals[i])
			w.kubelet(rand.New(rand.NewPCG(w.seed, uint64(i))), func() bool { return time.Since(began) > 2*time.Minute }, func() string {
				r := s.Call("ADD", fmt.Sprint("pod", i))
				fileRead[i] = w.stateAt(r.Ended).file
				if r.Err != "" {
					s.Call("DEL", fmt.Sprint("pod", i))
				}
				return r.Err
			})
		})
	}
	wg.Wait()
	for i := range podsPerBoot {
		if !w.hasNetwork(fmt.Sprintf("pod%d_%s", i, w.network), fileRead[i]) {
			lost++
		}
	}
	if wrapped {
		checkTheReport(t, s, w)
	}
	return lost
}

// checkTheReport compares doctor's line for this boot with what the world knows of it.
func checkTheReport(t *testing.T, s node.Site, w *world) {
	var report struct{ Boots []doctor.Boot }
	out := s.Run(s.Exe(profile.Named(s.Wrapper()).InstallAs), "doctor", "--json", "--since", "1d")
	build.Must(t, json.Unmarshal([]byte(out.Stdout), &report))
	// A pod that comes just before a step may be on either side of it, so the truth is a range.
	const margin = 5 * time.Second
	cameBefore := func(moment time.Duration) (count int) {
		for _, at := range w.arrivals {
			if at < moment {
				count++
			}
		}
		return count
	}
	var settled, cleanedUp time.Duration
	for i, step := range w.agent {
		if settled += step.after; i == 1 && w.kind != flannel {
			cleanedUp = settled
		}
	}
	got := report.Boots[len(report.Boots)-1]
	isHeldRight := cameBefore(settled-4*margin) <= got.Held && got.Held <= cameBefore(settled+margin)
	// Only the first pod is sure to have seen the old network for itself. Of the others the log may prove nothing.
	isSavedRight := min(cameBefore(cleanedUp-margin), 1) <= got.Saved && got.Saved <= cameBefore(cleanedUp)
	if !isHeldRight || !isSavedRight || got.Mode != "enforce" || got.CutOff+got.WouldHaveHeld > 0 {
		t.Errorf("pods came at %v, the clean-up at %s and the last step at %s, but doctor says %+v", w.arrivals, cleanedUp, settled, got)
	}
}
