package replay

import (
	"fmt"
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

// machine is what a boot changes outside HNS.
type machine interface {
	setAddress(addressState)
	writeFile(content string)
	writeMarker()
}

// state is the truth about the node from some moment on.
type state struct {
	since           time.Time
	address         addressState
	file            string
	down            bool
	bound, endpoint bool // of the network that start-up has made
}

// world plays a script and keeps the record.
type world struct {
	script
	hns     *hnssim.Sim
	machine machine
	speed   time.Duration // how many times faster than the script

	mu        sync.Mutex
	networkID string
	history   []state
}

func (w *world) networkName() string {
	if w.kind == flannel {
		return "flannel.4096"
	}
	return "Calico"
}

func (w *world) now() state {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.history[len(w.history)-1]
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
	w.machine.setAddress(a)
}

func (w *world) writeFile(content string) {
	w.record(func(s *state) { s.file = content })
	w.machine.writeFile(content)
}

func (w *world) writeMarker() { w.machine.writeMarker() }

func (w *world) cleanUp() { w.hns.DeleteNetworks(hnssim.All) }

func (w *world) createNetwork() {
	w.networkID = w.hns.AddNetwork(hnssim.Network{Name: w.networkName(), Type: "Overlay", Subnet: node.Subnet, Persistent: w.kind != flannel})
}

func (w *world) bind() {
	w.record(func(s *state) { s.bound = true })
	w.hns.SetManagementIP(w.networkID, node.IP)
}

func (w *world) addHostEndpoint() {
	w.record(func(s *state) { s.endpoint = true })
	w.hns.AddEndpoint(w.networkID, "Calico_ep")
}

// earlierBoot leaves what the script starts from. runPod is an ADD through
// hnsgate in that boot, and reboot ends it.
func (w *world) earlierBoot(runPod, reboot func()) {
	w.history = []state{{}}
	if w.oldFile != "" {
		w.writeFile(w.oldFile)
	}
	if w.leftover {
		if w.kind == calicoScripts {
			w.writeMarker()
		}
		w.createNetwork()
		w.bind()
		w.addHostEndpoint()
		if w.known {
			runPod()
		}
		reboot()
	}
	w.history = []state{{file: w.oldFile}}
}

func (w *world) sleep(d time.Duration) { time.Sleep(d / w.speed) }

type pod struct {
	name     string
	arrived  time.Time
	failures int
}

// play runs the boot until every pod has started. add returns the error text of one ADD.
func (w *world) play(add func(pod string) string) []pod {
	var wg sync.WaitGroup
	wg.Go(func() {
		for _, step := range w.agent {
			for w.sleep(step.after); w.now().down; {
				w.sleep(time.Second)
			}
			step.do(w)
		}
	})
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
	pods := make([]pod, podsPerBoot)
	for i := range pods {
		wg.Go(func() {
			w.sleep(w.arrivals[i])
			pods[i] = pod{name: fmt.Sprint("pod", i), arrived: time.Now()}
			// kubelet retries after 11 to 15 s, or after 2 s on these words.
			for r := rand.New(rand.NewPCG(w.seed, uint64(i+1))); pods[i].failures < 100; pods[i].failures++ {
				switch failure := add(pods[i].name); {
				case failure == "":
					return
				case strings.Contains(failure, "network is not ready"):
					w.sleep(2 * time.Second)
				default:
					w.sleep(between(r, 11, 15))
				}
			}
		})
	}
	wg.Wait()
	return pods
}

// tally is the result of a set-up.
type tally struct {
	pods, notReady, deleted, failures, neverStarted int
	delays                                          []time.Duration // of early pods, from the node being ready
}

func (w *world) ready(s state) bool {
	if w.kind == flannel {
		return s.address == usable && s.bound && s.file == node.SubnetEnv
	}
	return s.address == usable && s.bound && s.endpoint
}

func (w *world) stateAt(t time.Time) (at state) {
	for _, s := range w.history {
		if !s.since.After(t) {
			at = s
		}
	}
	return at
}

// judge uses HNS's record of attachments and the world's history, and nothing of hnsgate.
func (w *world) judge(pods []pod, t *tally) {
	startable := func(s state) bool { return w.ready(s) && !s.down && s.file != "" }
	attachments := w.hns.Attachments()
	slices.Reverse(attachments)
	for _, p := range pods {
		t.pods++
		t.failures += p.failures
		i := slices.IndexFunc(attachments, func(a hnssim.Attachment) bool { return a.Endpoint == p.name+"_"+w.networkName() })
		switch {
		case i < 0:
			t.neverStarted++
		case w.hns.Deleted(attachments[i].Network.ID):
			t.deleted++
		case !w.ready(w.stateAt(attachments[i].At)):
			t.notReady++
		case !startable(w.stateAt(p.arrived)):
			first := slices.IndexFunc(w.history, func(s state) bool { return s.since.After(p.arrived) && startable(s) })
			t.delays = append(t.delays, attachments[i].At.Sub(w.history[first].since))
		}
	}
}
