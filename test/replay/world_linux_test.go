package replay

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

type addressState int

const (
	usable addressState = iota
	tentative
	absent
)

// outside is what a boot changes beside HNS.
type outside interface {
	setAddress(addressState)
	writeFile(content string)
	writeMarker(kind)
	writeStartUpLog()
	start(program string, args ...string)
}

// state is the truth about the node from some moment on.
type state struct {
	since   time.Time
	address addressState
	file    string
	down    bool
}

// world plays a script and keeps the record.
type world struct {
	script
	hns     *hnssim.Sim
	outside outside
	speed   time.Duration // how many times faster than the script
	network string

	mu      sync.Mutex
	history []state
}

func newWorld(s script, hns *hnssim.Sim, o outside, speed time.Duration) *world {
	w := &world{script: s, hns: hns, outside: o, speed: speed, network: "Calico", history: []state{{}}}
	if s.kind == flannel {
		w.network = "flannel.4096"
	}
	return w
}

func (w *world) sleep(d time.Duration) { time.Sleep(d / w.speed) }

func (w *world) now() state { return w.stateAt(time.Now()) }

func (w *world) stateAt(t time.Time) state {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range slices.Backward(w.history) {
		if !s.since.After(t) {
			return s
		}
	}
	return state{}
}

func (w *world) record(change func(*state)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.history[len(w.history)-1]
	s.since = time.Now()
	change(&s)
	w.history = append(w.history, s)
}

func (w *world) setAddress(a addressState) {
	w.record(func(s *state) { s.address = a })
	w.outside.setAddress(a)
}

func (w *world) writeFile(content string) {
	w.record(func(s *state) { s.file = content })
	w.outside.writeFile(content)
}

// writeMarker does nothing on a node of another kind.
func (w *world) writeMarker(of kind) {
	if w.kind == of {
		w.outside.writeMarker(of)
	}
}

// These are steps of RKE2's, and do nothing on a node of another kind.

func (w *world) startRKE2() { w.underRKE2(func() { w.outside.start("rke2", "agent") }) }

func (w *world) logStartUp() { w.underRKE2(w.outside.writeStartUpLog) }

func (w *world) startFelix() { w.underRKE2(func() { w.outside.start("calico-node", "-felix") }) }

func (w *world) underRKE2(do func()) {
	if w.kind == calicoRKE2 {
		do()
	}
}

func (w *world) cleanUp() { w.hns.DeleteNetworks(hnssim.All) }

func (w *world) losePodEndpoints() { w.hns.DeleteEndpoints("sandbox") }

// find returns a zero network if there is none of the name.
func (w *world) find(name string) hnssim.Network {
	for _, n := range w.hns.Networks() {
		if n.Name == name {
			return n
		}
	}
	return hnssim.Network{}
}

func (w *world) hasEndpoint(name string) bool {
	return slices.ContainsFunc(w.hns.Endpoints(), func(e hnssim.Endpoint) bool { return e.Name == name })
}

// createNetwork keeps a network that the real plugin has made.
func (w *world) createNetwork() {
	if w.find(w.network).ID == "" {
		n := hnssim.Network{Name: w.network, Type: "Overlay", Subnet: node.Subnet, Persistent: w.kind != flannel || w.l2bridge}
		if w.l2bridge {
			n.Type = "L2Bridge"
		}
		w.hns.AddNetwork(n)
	}
}

func (w *world) bind() { w.hns.SetManagementIP(w.find(w.network).ID, node.IP) }

func (w *world) addHostEndpoint() {
	if !w.hasEndpoint(w.network + "_ep") {
		w.hns.AddEndpoint(w.find(w.network).ID, w.network+"_ep")
	}
}

// bringUp is all of the agent's start-up at once.
func (w *world) bringUp() {
	w.writeMarker(calicoRKE2)
	w.writeMarker(calicoScripts)
	w.logStartUp()
	w.createNetwork()
	w.bind()
	w.addHostEndpoint()
}

// earlierBoot leaves what the script starts from. runPod is a pod in that boot, and reboot ends it.
func (w *world) earlierBoot(runPod, reboot func()) {
	if w.oldFile != "" {
		w.writeFile(w.oldFile)
	}
	if w.leftover {
		w.bringUp()
		if w.known && w.kind != flannel {
			runPod()
		}
	}
	if w.oldFile != "" && !w.onlyRKE2Restarts {
		reboot()
	}
	w.sleep(time.Second)
	w.startRKE2() // which starts kubelet, so it comes before any pod
}

func (w *world) takeSteps(steps []step) {
	for _, step := range steps {
		for w.sleep(step.after); w.now().down; {
			w.sleep(time.Second)
		}
		step.do(w)
	}
}

// play runs the node's side of the boot, until it has settled.
func (w *world) play() {
	var wg sync.WaitGroup
	if w.downFor > 0 {
		wg.Go(func() {
			w.sleep(w.restart)
			w.record(func(s *state) { s.down = true })
			w.hns.Fail(0x6b5)
			w.sleep(w.downFor)
			w.record(func(s *state) { s.down = false })
			w.hns.SetFault(nil)
		})
	}
	w.takeSteps(slices.Concat(w.agent, w.later))
	wg.Wait()
}

// kubelet tries until add succeeds, which returns the text of its error, or until it is stopped.
func (w *world) kubelet(r *rand.Rand, stop func() bool, add func() string) (started bool) {
	for !stop() {
		switch failure := add(); {
		case failure == "":
			return true
		case strings.Contains(failure, "network is not ready"):
			w.sleep(2 * time.Second)
		default:
			w.sleep(between(r, 11, 15))
		}
	}
	return false
}

// hasNetwork is the judge. It uses HNS's record and the world's history, and nothing of
// hnsgate. fileRead is what the real plugin read of subnet.env.
func (w *world) hasNetwork(endpoint, fileRead string) bool {
	if !w.hasEndpoint(endpoint) {
		return false
	}
	// Another lease gives an address outside the network, and a cut-off file no outbound NAT.
	if w.kind == flannel && (!strings.Contains(fileRead, "10.42.2.1/24") || !strings.Contains(fileRead, "IPMASQ=true")) {
		return false
	}
	for _, a := range slices.Backward(w.hns.Attachments()) {
		if a.Endpoint == endpoint {
			return !w.earlyIsFatal || a.Network.ManagementIP != "" && w.stateAt(a.At).address == usable
		}
	}
	return false
}
