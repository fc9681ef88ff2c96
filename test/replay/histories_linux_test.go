package replay

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/test/node"
)

var histories = flag.Int("histories", 60, "how many histories to play")

// retriesFor is how long kubelet goes on trying each pod.
const retriesFor = 90 * time.Second

// life is a node with a history. Each event comes on a node that has settled, and pods follow it.
type life struct {
	*virtual
	r          *rand.Rand
	sourceName string
	chained    string
	pods       int // that follow the event
}

func (l *life) writeSource() { l.Write("net.d/"+l.sourceName, l.source(l.chained)) }

var events = []struct {
	name string
	do   func(*life)
}{
	{"the source is renamed", func(l *life) {
		l.Remove("net.d/" + l.sourceName)
		l.sourceName = l.sourceName[:len(l.sourceName)-len(".conflist")] + "x.conflist"
		l.writeSource()
	}},
	{"a plugin is chained or unchained", func(l *life) {
		l.chained = map[bool]string{true: `, {"type": "portmap"}`}[l.chained == ""]
		l.writeSource()
	}},
	{"a capability is added", func(l *life) {
		l.Write("net.d/"+l.sourceName, strings.Replace(l.source(l.chained), `"mode"`, `"capabilities": {"dns": true}, "mode"`, 1))
	}},
	{"a config sorts ahead of the source", func(l *life) {
		l.sourceName = "0" + l.sourceName
		l.chained = `, {"type": "portmap", "new": true}`
		l.writeSource()
	}},
	{"flannel's network is renamed", func(l *life) {
		if l.kind == flannel {
			l.network += "x"
			l.cleanUp()
			l.bringUp()
		}
		l.writeSource()
	}},
	{"the source is half written for a while", func(l *life) {
		name := "net.d/" + l.sourceName
		whole := l.Read(name)
		l.Write(name, "{")
		time.AfterFunc(between(l.r, 1, 40), func() { l.Write(name, whole) })
	}},
	{"another CNI takes over", func(l *life) {
		l.Write("net.d/"+l.sourceName, `{"name": "other", "plugins": [{"type": "other"}]}`)
	}},
	{"an upgrade takes the binary", func(l *life) { l.Remove("bin/" + l.profile.InstallAs) }},
	{"RKE2 restarts", func(l *life) {
		if l.kind == calicoRKE2 {
			again := l.script
			again.keepsNetwork = l.r.IntN(2) == 0
			l.startRKE2()
			l.startUpAgain(again.startUp(l.r))
		}
	}},
	{"a reboot", func(l *life) { l.reboot(); l.startUpAgain(l.startUp(l.r)) }},
	{"a reboot in which Calico keeps its network", func(l *life) {
		if l.kind == calicoScripts {
			l.reboot()
			l.startUpAgain([]step{{between(l.r, 1, 30), (*world).bringUp}})
		}
	}},
	{"the network is lost", func(l *life) {
		if l.kind != flannel {
			l.cleanUp()
		}
	}},
	{"the host's endpoint is lost", func(l *life) {
		if l.kind != flannel {
			l.hns.DeleteEndpoints("Calico_ep")
		}
	}},
	{"the state is lost", func(l *life) { l.Remove("state") }},
	{"the lease is outside the network", func(l *life) {
		if l.kind == flannel {
			l.writeFile(strings.Replace(node.SubnetEnv, "10.42.0.0", "10.244.0.0", 1))
		}
	}},
	{"HNS is slow", func(l *life) {
		l.setPerCall([]time.Duration{400, 3500, 25_000}[l.r.IntN(3)] * time.Millisecond)
		l.pods = 1
	}},
	{"a burst on a busy HNS", func(l *life) { l.setPerCall(100 * time.Millisecond); l.pods = 40 }},
}

func (l *life) setPerCall(d time.Duration) {
	l.guard.Lock()
	defer l.guard.Unlock()
	l.perCall = d
}

func (l *life) reboot() {
	l.hns.Reboot()
	l.losePodEndpoints()
	l.Reboot()
	l.startRKE2()
}

// startUpAgain plays a start-up. Its pods come in the last minute of it, so that their retries can outlast it.
func (l *life) startUpAgain(steps []step) {
	var length time.Duration
	for _, s := range steps {
		length += s.after
	}
	go l.takeSteps(steps)
	time.Sleep(max(length-time.Minute, 0))
}

// playHistory returns, for each pod, its event and what the real plugins got; or only the event if it ends without a network.
func playHistory(t *testing.T, seed uint64, mode string) (outcomes [][2]string) {
	r := rand.New(rand.NewPCG(seed, 1))
	s := script{kind: kind(r.IntN(3)), l2bridge: r.IntN(4) == 0, pluginTime: between(r, 0.25, 3)}
	s.leftover = s.kind != flannel || s.l2bridge
	l := &life{virtual: newVirtual(t, s), r: r, sourceName: "10.conflist"}
	l.Write("bin/portmap", "x")
	l.Write("bin/other", "x")
	l.bringUp()
	l.writeFile(node.SubnetEnv)
	if mode != "" {
		l.install(install.Settings{Mode: mode}, false)
		defer l.watch()()
	}

	for i := range 7 {
		event := "nothing"
		l.pods = 3
		if i > 0 {
			e := events[r.IntN(len(events))]
			event = e.name
			e.do(l)
			time.Sleep(1100 * time.Millisecond) // the watcher takes up a change of the source within a second
		}
		sandboxes, began := make([]*sandbox, l.pods), time.Now()
		var wg sync.WaitGroup
		for pod := range sandboxes {
			retries := rand.New(rand.NewPCG(r.Uint64(), 0))
			wg.Go(func() {
				sandboxes[pod] = l.startPod(fmt.Sprint("pod", i, "-", pod), retries, func() bool { return time.Since(began) > retriesFor }, nil)
			})
		}
		wg.Wait()
		l.setPerCall(10 * time.Millisecond)
		time.Sleep(time.Until(began.Add(retriesFor)) + 30*time.Second)
		for _, s := range sandboxes {
			outcome := [2]string{event}
			if s != nil && (s.endpoint == "" || l.hasNetwork(s.endpoint, s.fileRead)) { // another CNI's pods always work
				outcome[1] = strings.Join(s.ran, " ")
			}
			outcomes = append(outcomes, outcome)
		}
		// One more pod, on the quiet node. It fixes what the plugin alone can, so that each set-up meets the next event in the same state.
		settling := time.Now()
		l.startPod(fmt.Sprint("quiet", i), rand.New(rand.NewPCG(seed, 2)), func() bool { return time.Since(settling) > retriesFor }, nil)
	}
	return outcomes
}

// The first promise: a pod that gets a working network unwrapped gets the same one wrapped.
func TestNeverWorseThanWithoutIt(t *testing.T) {
	t.Parallel()
	worse, working, seen := map[string]int{}, 0, map[string]bool{}
	for seed := range uint64(*histories) {
		var bare [][2]string
		synctest.Test(t, func(t *testing.T) { bare = playHistory(t, seed, "") })
		for _, mode := range []string{install.Observe, install.Enforce} {
			synctest.Test(t, func(t *testing.T) {
				for i, got := range playHistory(t, seed, mode) {
					if event, want := bare[i][0], bare[i][1]; want != "" {
						working, seen[event] = working+1, true
						if got[1] != want {
							worse[fmt.Sprintf("%s, observing: %t", event, mode == install.Observe)]++
							t.Logf("seed %d, pod %d, after %q:\nunwrapped: %s\n  wrapped: %s", seed, i, event, want, got[1])
						}
					}
				}
			})
		}
	}
	t.Logf("%d histories, %d comparisons of a pod that works unwrapped", *histories, working)
	// Observing holds nothing, so a pod can meet Calico's clean-up or a half-written subnet.env.
	// The moment that a look takes can then decide whether it does.
	races := []string{"a reboot, observing: true", "RKE2 restarts, observing: true"}
	if worse[races[0]]+worse[races[1]] <= working/50_000 {
		maps.DeleteFunc(worse, func(event string, _ int) bool { return slices.Contains(races, event) })
	}
	if len(worse) > 0 || len(seen) <= len(events) {
		t.Errorf("worse off: %v; pods worked after %d of the %d events", worse, len(seen)-1, len(events))
	}
}
