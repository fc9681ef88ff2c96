package watcher

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
)

// A sandbox here is named after its pod, with an underscore for each time that it was made again.

func (n *node) run(sandbox string, hasEndpoint bool, change func(*hosttest.Sandbox)) {
	pod := strings.TrimRight(sandbox, "_")
	n.SetEndpoint(sandbox, hasEndpoint)
	n.Attach(pod, sandbox, "")
	n.runtime.Run(sandbox, "ns/"+pod, change)
}

func (n *node) runMany(count int, haveEndpoints bool) (sandboxes []string) {
	for i := range count {
		sandboxes = append(sandboxes, fmt.Sprintf("pod%02d", i))
		n.run(sandboxes[i], haveEndpoints, nil)
	}
	return sandboxes
}

func (n *node) stopped() (sandboxes []string) {
	for _, stop := range n.runtime.Stops("stopp") {
		sandboxes = append(sandboxes, stop.ID)
	}
	return sandboxes
}

func (n *node) brief(t *testing.T) string {
	b, _ := FreshBrief(t.Context(), n.Node, "flannel-win", containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")})
	return b.Line
}

func (n *node) hasMetric(line string) bool {
	return strings.Contains(n.Read("metrics/hnsgate.prom"), "\n"+line+"\n")
}

func (n *node) wantStops(t *testing.T, want int) {
	t.Helper()
	if got := n.stopped(); len(got) != want {
		t.Errorf("the sandboxes %v were stopped, want %d", got, want)
	}
}

func (n *node) wantMetric(t *testing.T, line string) {
	t.Helper()
	if !n.hasMetric(line) {
		t.Errorf("the metrics lack %q", line)
	}
}

func (n *node) wantReadyProbe(t *testing.T) {
	t.Helper()
	if got := n.brief(t); got != "ready" {
		t.Errorf("the probe says %q, want ready", got)
	}
}

// replaced is a kubelet that makes a working sandbox in place of one that was stopped.
func replaced(n *node, sandbox string) error {
	time.AfterFunc(8*time.Second, func() { n.run(sandbox+"_", true, nil) })
	return nil
}

func notReplaced(*node, string) error { return nil }

func TestRepairWaitsForAReadyNodeAndASecondLook(t *testing.T) {
	for offset := time.Duration(0); offset < 2*lookInterval; offset += 1300 * time.Millisecond {
		t.Run("from "+offset.String(), func(t *testing.T) {
			watch(t, replaced, func(t *testing.T, n *node) {
				n.during(offset)
				n.run("deleted", false, nil)
				n.during(10*time.Second - time.Millisecond)
				n.Remove("results/n-deleted-eth0")

				n.run("web", false, nil)
				output := n.during(45 * time.Second)
				n.wantStops(t, 1)
				if !strings.Contains(output, "repaired ns/web (10.42.2.2): its HNS endpoint is gone") {
					t.Fatalf("the repair is not reported: %s", output)
				}
				for i, fault := range []hosttest.Fault{hosttest.NoAddress, hosttest.Down} {
					before := len(n.stopped())
					n.Set(fault, true)
					n.run(fmt.Sprint("pod", i), false, nil)
					n.during(time.Minute)
					n.wantStops(t, before)

					n.Set(fault, false)
					if output := n.during(45 * time.Second); output == "" {
						t.Errorf("nothing was reported after the end of %s", fault)
					}
					n.wantStops(t, before+1)
				}
			})
		})
	}
}

func TestAPodThatKeepsLosingItsNetworkIsRetriedWithAGrowingPause(t *testing.T) {
	cutOffAgain := func(n *node, sandbox string) error {
		n.run(sandbox+"_", false, nil)
		return nil
	}
	watch(t, cutOffAgain, func(t *testing.T, n *node) {
		n.run("web", false, nil)
		n.during(10 * time.Minute)
		stops := n.runtime.Stops("stopp")
		for i := range len(stops) - 1 {
			if pause := stops[i+1].At.Sub(stops[i].At); pause < 30*time.Second<<i {
				t.Errorf("pause %d is %s", i+1, pause)
			}
		}
		if len(stops) != 5 {
			t.Errorf("%d stops", len(stops))
		}
	})
}

func TestOneAPIAloneCutsOffNoPod(t *testing.T) {
	for _, faults := range [][]hosttest.Fault{
		{hosttest.V1Empty}, {hosttest.V2Empty}, {hosttest.V1Empty, hosttest.V2Fails}, {hosttest.V2Empty, hosttest.V1Fails},
	} {
		for _, seenBefore := range []bool{true, false} {
			t.Run(fmt.Sprintf("%v, seen before: %t", faults, seenBefore), func(t *testing.T) {
				watch(t, replaced, func(t *testing.T, n *node) {
					n.runMany(20, true)
					if seenBefore {
						n.during(time.Minute)
					}
					for _, f := range faults {
						n.Set(f, true)
					}
					output := n.during(11 * time.Minute)
					n.wantStops(t, 0)
					if strings.Contains(output, "is cut off") {
						t.Errorf("a pod is called cut off: %s", output)
					}
				})
			})
		}
	}
}

func TestEndpointsThatComeBackEndTheRepair(t *testing.T) {
	var all shared[[]string]
	comeBack := func(n *node, sandbox string) error {
		for _, other := range all.get() {
			n.SetEndpoint(other, true)
		}
		return replaced(n, sandbox)
	}
	watch(t, comeBack, func(t *testing.T, n *node) {
		all.set(n.runMany(20, false))
		n.during(5 * time.Minute)
		if stopped := n.stopped(); len(stopped) == 0 || len(stopped) > doctor.MaxUnverified {
			t.Errorf("the sandboxes %v were stopped, want 1 to %d", stopped, doctor.MaxUnverified)
		}
		n.wantReadyProbe(t)
	})
}

func TestAnEndpointThatComesBackDuringTheGraceSavesTheSandbox(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.run("web", false, func(s *hosttest.Sandbox) { s.Grace = 30 * time.Second })
		n.during(30 * time.Second)
		n.SetEndpoint("web", true)
		output := n.during(time.Minute)
		if containers := n.runtime.Stops("stop"); len(containers) != 1 {
			t.Errorf("the containers %v were stopped, want one: %s", containers, output)
		}
		n.wantStops(t, 0)
	})
}

func TestARecordWithoutARunningSandboxIsNoPod(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.Attach("gone", "gone", "")
		n.run("finished", false, func(s *hosttest.Sandbox) { s.State = "SANDBOX_NOTREADY" })
		output := n.during(5 * time.Minute)
		if output != "" {
			t.Errorf("it reported %s", output)
		}
		n.wantStops(t, 0)
		if lists := n.Counts().Lists; lists > 0 {
			t.Errorf("it asked for %d lists of endpoints", lists)
		}
	})
}

func TestRepairHaltsWhileItDoesNotHelp(t *testing.T) {
	for _, tc := range []struct {
		name string
		goOn func(*node)
	}{
		{"a new pod gets a network", func(n *node) { n.run("new", true, nil) }},
		{"a repaired one does", func(n *node) { n.run(n.stopped()[0]+"_", true, nil) }},
		{"the pods are deleted", func(n *node) {
			for _, sandbox := range n.stopped() {
				n.runtime.Remove(sandbox)
			}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			watch(t, notReplaced, func(t *testing.T, n *node) {
				n.runMany(10, false)
				n.during(5 * time.Minute)
				n.restart()
				n.during(5 * time.Minute)
				n.wantStops(t, 3)
				n.wantMetric(t, "hnsgate_repair_halted 1")
				if n.brief(t) == "ready" {
					t.Error("the probe says ready")
				}
				if t.Failed() {
					return
				}

				tc.goOn(n)
				n.during(45 * time.Second)
				n.wantStops(t, 6)
				n.wantMetric(t, "hnsgate_repair_halted 0")
			})
		})
	}
}

func TestAVerifiedRepairSoonLetsTheNextStart(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.runMany(12, false)
		n.during(2 * time.Minute)
		stops := n.runtime.Stops("stopp")
		for i := doctor.MaxUnverified; i < len(stops); i++ {
			if sinceProof := stops[i].At.Sub(stops[i-doctor.MaxUnverified].At) - 8*time.Second; sinceProof < 0 || sinceProof > 15*time.Second {
				t.Errorf("stop %d came %s after a place was free", i, sinceProof)
			}
		}
		n.wantStops(t, 12)
		n.wantReadyProbe(t)
	})
}

func TestAStopThatFailsAfterItsDELIsTriedUntilItIsDone(t *testing.T) {
	var works atomic.Bool
	failing := func(n *node, sandbox string) error {
		if !works.Load() {
			return errors.New("hcnDeleteNamespace failed")
		}
		return replaced(n, sandbox)
	}
	watch(t, failing, func(t *testing.T, n *node) {
		n.run("web", false, nil)
		output := n.during(2 * time.Minute)
		if strings.Count(output, "could not repair ns/web") != 1 {
			t.Fatalf("want the failure reported once: %s", output)
		}
		if brief := n.brief(t); !strings.Contains(brief, "ns/web") {
			t.Fatalf("the probe does not name the pod: %s", brief)
		}
		n.restart()
		works.Store(true)
		output = n.during(time.Minute)
		if !strings.Contains(output, "repaired ns/web") {
			t.Errorf("the repair is not reported: %s", output)
		}
		n.wantReadyProbe(t)
	})
}

func TestWhatWasLastKnownStandsThroughAnOutage(t *testing.T) {
	for _, fault := range []hosttest.Fault{hosttest.V1Fails, hosttest.V2Fails, hosttest.Down, hosttest.Hung} {
		t.Run(string(fault), func(t *testing.T) {
			watch(t, replaced, func(t *testing.T, n *node) {
				n.run("web", false, func(s *hosttest.Sandbox) { s.Labels = map[string]string{"keep": ""} })
				n.during(time.Minute)
				n.Set(fault, true)
				for range 80 {
					output := n.during(lookInterval)
					if !n.hasMetric("hnsgate_pods_cut_off 1") {
						t.Fatalf("the pod is no longer counted as cut off: %s", output)
					}
				}
			})
		})
	}
}

func TestWhichPodsAreStoppedInWhatOrderAndHow(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		labelled := func(key, value string) func(*hosttest.Sandbox) {
			return func(s *hosttest.Sandbox) { s.Labels = map[string]string{key: value} }
		}
		n.run("a-job", false, func(s *hosttest.Sandbox) {
			s.Labels = map[string]string{"batch.kubernetes.io/job-name": "a"}
			s.Annotations = map[string]string{"hnsgate/repair": "true"}
		})
		n.run("a-spared-job", false, labelled("job-name", "a"))
		n.run("b-opted-out", false, func(s *hosttest.Sandbox) { s.Annotations = map[string]string{"hnsgate/repair": "false"} })
		n.run("c-kept", false, labelled("keep", "any"))
		n.run("d-database", false, labelled("app", "db"))
		n.run("e-slow", false, func(s *hosttest.Sandbox) { s.Grace = time.Hour })
		n.run("f-web", false, labelled("app", "web"))
		n.run("g-other", false, func(s *hosttest.Sandbox) { s.Grace = 2 * time.Second })
		n.run("z-system", false, func(s *hosttest.Sandbox) { s.Metadata.Namespace = "kube-system" })
		output := n.during(2 * time.Minute)

		graces := map[string]time.Duration{}
		var first, later []string
		stops := n.runtime.Stops("stop")
		for _, stop := range stops {
			graces[stop.ID] = stop.Grace
			if pod := strings.TrimPrefix(stop.ID, "in-"); stop.At.After(stops[0].At) {
				later = append(later, pod)
			} else {
				first = append(first, pod)
			}
		}
		slices.Sort(first)
		slices.Sort(later)
		if want := []string{"e-slow", "f-web", "z-system"}; !slices.Equal(first, want) {
			t.Errorf("the first three were %v, want %v", first, want)
		}
		if want := []string{"a-job", "g-other"}; !slices.Equal(later, want) {
			t.Errorf("after them came %v, want %v", later, want)
		}
		if got := graces["in-e-slow"]; got != time.Minute {
			t.Errorf("a grace of an hour became %s, want 1m", got)
		}
		if got := graces["in-g-other"]; got != 2*time.Second {
			t.Errorf("a grace of 2s became %s", got)
		}
		n.wantStops(t, 5)
		if strings.Count(output, "is not repaired") != 4 {
			t.Errorf("want four pods reported as spared: %s", output)
		}
		n.wantMetric(t, "hnsgate_pods_cut_off 4")
	})
}

func TestRepairDoesNotActOnWhatIsSkipped(t *testing.T) {
	for _, tc := range []struct {
		skip  string
		fault hosttest.Fault
		stops int
	}{
		{"cut-off", "", 0}, {"hns", hosttest.NoNetwork, 0}, {"network", hosttest.NoNetwork, 0},
		{"management-ip", hosttest.Unbound, 0}, {"management-ip", "", 1}, {"dns", "", 1},
	} {
		t.Run(fmt.Sprintf("%s with the fault %q", tc.skip, tc.fault), func(t *testing.T) {
			watch(t, replaced, func(t *testing.T, n *node) {
				n.set(fmt.Sprintf(`"repair": true, "readiness": {"skip": [%q], "logFile": %q}`, tc.skip, n.Path("log")))
				n.Set(tc.fault, true)
				n.run("web", false, nil)
				output := n.during(time.Minute)
				n.wantStops(t, tc.stops)
				isReported := strings.Contains(output, "repair stops no pod, because "+tc.skip)
				if want := tc.stops == 0; isReported != want {
					t.Errorf("the skip is reported as an obstacle: %t, want %t: %s", isReported, want, output)
				}
			})
		})
	}
}
