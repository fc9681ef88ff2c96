package replay

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/test/node"
)

type kind int

const (
	flannel       kind = iota
	calicoScripts      // they leave a marker in the registry
	calicoRKE2         // it leaves a file
)

const podsPerBoot = 8

// assumptions are what no report settles. Results are given as a range over all their combinations.
type assumptions struct {
	busyHNS bool // a call takes 100 ms, and not 10
	// earlyIsFatal is whether an endpoint that was made while the network was not bound
	// to an adapter stays dead. Otherwise it works once the network does.
	earlyIsFatal bool
	laterLosses  bool // in one boot in six, endpoints are lost after the start
}

const combinations = 8

func assumptionsOf(seed uint64) assumptions {
	return assumptions{seed&1 != 0, seed&2 != 0, seed&4 != 0}
}

// script is one boot. Time 0 is when the node reports Ready.
type script struct {
	assumptions
	seed       uint64
	kind       kind
	l2bridge   bool
	pluginTime time.Duration // beside its calls to HNS

	oldFile  string // the agent's file from the boot before, if any
	leftover bool
	known    bool // hnsgate ran in the boot before, and still has its state
	flaps    bool
	// onlyRKE2Restarts is for a node that has not rebooted. RKE2 may take it to have, and clean up again.
	onlyRKE2Restarts, keepsNetwork bool

	agent    []step        // start-up, which HNS being down delays
	later    []step        // what goes wrong after that
	restart  time.Duration // when HNS goes down
	downFor  time.Duration
	arrivals [podsPerBoot]time.Duration
}

type step struct {
	after time.Duration // the step before
	do    func(*world)
}

func between(r *rand.Rand, from, to float64) time.Duration {
	return time.Duration((from + r.Float64()*(to-from)) * float64(time.Second))
}

// newScript draws delays from the ranges reported for real nodes. The shares of the cases are assumptions.
func newScript(seed uint64) script {
	r := rand.New(rand.NewPCG(seed, 0))
	chance := func(p float64) bool { return r.Float64() < p }
	s := script{
		assumptions: assumptionsOf(seed), seed: seed, kind: []kind{flannel, calicoScripts, flannel, calicoRKE2}[r.IntN(4)],
		l2bridge: chance(0.25), pluginTime: between(r, 0.25, 3), flaps: chance(0.25),
	}
	rebooted := chance(0.8) // and not a first boot
	s.leftover, s.known = rebooted && (s.kind != flannel || s.l2bridge), rebooted && chance(0.75)
	if s.kind != flannel && rebooted {
		s.oldFile = "win-1"
	} else if rebooted {
		s.oldFile = node.SubnetEnv
		if chance(0.15) {
			s.oldFile = strings.Replace(s.oldFile, "10.42.2.", "10.42.7.", 1)
		}
	}
	s.onlyRKE2Restarts = s.kind == calicoRKE2 && rebooted && chance(1.0/3)
	s.keepsNetwork = s.onlyRKE2Restarts && chance(0.5)
	s.agent = s.startUp(r)
	if chance(0.25) {
		s.restart, s.downFor = between(r, 0, 40), between(r, 2, 15)
	}
	for i := range s.arrivals {
		s.arrivals[i] = between(r, 0, 60)
	}
	if s.laterLosses && chance(1.0/6) {
		s.later = []step{{between(r, 1, 60), (*world).losePodEndpoints}}
		if s.kind != flannel && chance(0.5) { // a second clean-up
			again := s
			again.keepsNetwork = false
			s.later = append([]step{{between(r, 0, 5), (*world).startRKE2}}, again.startUp(r)...)
		}
	}
	return s
}

// startUp is what the network agent does at its first start in a boot.
func (s script) startUp(r *rand.Rand) (steps []step) {
	then := func(from, to float64, do func(*world)) { steps = append(steps, step{between(r, from, to), do}) }
	addressGoes := func(w *world) { w.setAddress(absent) }
	addressReturns := func(from, to float64) {
		then(from, to, func(w *world) { w.setAddress(tentative) })
		then(2.5, 3.5, func(w *world) { w.setAddress(usable) })
	}
	flap := func() {
		if s.flaps {
			then(0.2, 2, addressGoes)
			addressReturns(1, 4)
		}
	}

	if s.kind == flannel {
		if s.leftover { // host-gw's network stays, and flanneld keeps it
			then(0, 20, func(*world) {})
		} else {
			then(0, 20, func(w *world) { addressGoes(w); w.createNetwork() })
			if r.IntN(5) > 0 {
				then(0.3, 5, (*world).bind)
				addressReturns(2, 17)
			} else {
				addressReturns(2, 5)
				then(0.3, 5, (*world).bind)
			}
		}
		if s.l2bridge {
			then(0.1, 2, (*world).addHostEndpoint)
		}
		flap()
		then(0, 5, func(w *world) { w.writeFile(strings.TrimSuffix(node.SubnetEnv, "ue\n")) })
		then(0.001, 0.05, func(w *world) { w.writeFile(node.SubnetEnv) })
		return steps
	}

	if s.keepsNetwork {
		then(0, 18, (*world).logStartUp)
		then(0.5, 3, (*world).startFelix)
		return steps
	}
	then(0, 18, func(w *world) { w.writeMarker(calicoRKE2) })
	then(0.1, 2, (*world).cleanUp)
	if s.leftover {
		then(0, 0, addressGoes)
		addressReturns(2, 22)
	}
	then(0, 3, addressGoes) // the placeholder network is made
	addressReturns(2, 10)
	then(0, 10, func(w *world) { w.writeMarker(calicoScripts); w.logStartUp() })
	then(0.5, 3, (*world).createNetwork)
	then(0.3, 3, (*world).bind)
	flap()
	last := []func(*world){(*world).addHostEndpoint, func(w *world) { w.writeFile("win-1") }}
	for _, i := range r.Perm(len(last)) {
		then(0.1, 2, last[i])
	}
	then(0, 2, (*world).startFelix)
	return steps
}
