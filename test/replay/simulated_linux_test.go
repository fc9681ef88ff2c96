package replay

import (
	"fmt"
	"slices"
	"testing"
	"time"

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

func (s site) writeMarker() { s.WriteCalicoMarker() }

// tempting reports whether a pod arrives well inside a time in which the real plugins wrongly succeed.
func (s script) tempting() bool {
	const margin = 4 * time.Second
	from, to := time.Duration(0), s.agent[0].after // until Calico cleans up
	if s.kind == flannel {
		from, to = to, to+s.agent[1].after+s.agent[2].after // until the address is back
	}
	return s.oldFile != "" && slices.ContainsFunc(s.arrivals[:], func(at time.Duration) bool {
		return at > from && at+margin < to && (at > s.restart+s.downFor || at+margin < s.restart)
	})
}

// relapses reports whether the node can stop being ready once it is: the address
// flaps, or flanneld rewrites in place a subnet.env that was already right.
func (s script) relapses() bool { return s.flaps || s.oldFile == node.SubnetEnv }

// A few of the same boots, five times as fast, with the real binaries. Real
// plugins take time, and no look can foresee a relapse in it, so these boots have none.
func TestBootsOnTheSimulatedNode(t *testing.T) {
	for _, k := range []kind{flannel, calicoScripts, calicoRKE2} {
		seed := uint64(0)
		for s := newScript(0); s.kind != k || s.relapses() || !s.tempting(); s = newScript(seed) {
			seed++
		}
		for _, wrapped := range []bool{false, true} {
			t.Run(fmt.Sprintf("seed=%d/wrapped=%t", seed, wrapped), func(t *testing.T) {
				t.Parallel()
				deployment := node.RKE2Calico
				if k == flannel {
					deployment = node.RKE2Flannel
				}
				s := node.Deploy(t, deployment)
				if wrapped {
					s.Wrap(`"timeout": 4`)
				}
				w := &world{script: newScript(seed), hns: s.HNS, machine: site{s}, speed: 5}
				w.earlierBoot(func() { s.Call("ADD", "earlier") }, s.Reboot)
				var result tally
				w.judge(w.play(func(pod string) string {
					r := s.Call("ADD", pod)
					if r.Err != "" {
						s.Call("DEL", pod)
					}
					return r.Err
				}), &result)
				t.Logf("%+v", result)
				if result.neverStarted > 0 || wrapped != (result.notReady+result.deleted == 0) {
					t.Fail()
				}
			})
		}
	}
}
