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
	calicoScripts      // they leave a marker
	calicoRKE2
)

const podsPerBoot = 8

// script is one boot. Time 0 is when the node reports Ready.
type script struct {
	kind     kind
	oldFile  string // the agent's file from the boot before, if any
	leftover bool
	known    bool // hnsgate ran in the boot before
	flaps    bool

	agent    []step        // start-up, which HNS being down holds up
	restart  time.Duration // when HNS goes down
	downFor  time.Duration
	arrivals [podsPerBoot]time.Duration
	seed     uint64
}

type step struct {
	after time.Duration // the step before
	do    func(*world)
}

func between(r *rand.Rand, from, to float64) time.Duration {
	return time.Duration((from + r.Float64()*(to-from)) * float64(time.Second))
}

// newScript draws delays from the ranges reported for real nodes. The shares of
// the cases are assumptions.
func newScript(seed uint64) script {
	r := rand.New(rand.NewPCG(seed, 0))
	chance := func(p float64) bool { return r.Float64() < p }
	s := script{seed: seed, kind: []kind{flannel, calicoScripts, flannel, calicoRKE2}[seed%4], flaps: chance(0.25)}
	then := func(from, to float64, do func(*world)) { s.agent = append(s.agent, step{between(r, from, to), do}) }
	addressReturns := func(from, to float64) {
		then(from, to, func(w *world) { w.setAddress(tentative) })
		then(2.5, 3.5, func(w *world) { w.setAddress(usable) })
	}
	flap := func() {
		if s.flaps {
			then(0.2, 2, func(w *world) { w.setAddress(absent) })
			addressReturns(1, 4)
		}
	}

	if s.kind == flannel {
		if chance(0.7) {
			s.oldFile = node.SubnetEnv
			if chance(0.15) {
				s.oldFile = strings.Replace(s.oldFile, "10.42.2.", "10.42.7.", 1)
			}
		}
		then(0, 20, func(w *world) { w.setAddress(absent); w.createNetwork() })
		if chance(0.8) {
			then(0.3, 5, (*world).bind)
			addressReturns(2, 17)
		} else {
			addressReturns(2, 5)
			then(0.3, 5, (*world).bind)
		}
		flap()
		then(0, 5, func(w *world) { w.writeFile(strings.TrimSuffix(node.SubnetEnv, "ue\n")) })
		then(0.001, 0.05, func(w *world) { w.writeFile(node.SubnetEnv) })
	} else {
		s.leftover = chance(0.85)
		// Nothing can tell RKE2's leftover to an hnsgate that has never seen the node.
		s.known = s.leftover && (s.kind == calicoRKE2 || chance(0.5))
		if s.leftover {
			s.oldFile = "win-1"
			then(0, 20, func(w *world) { w.setAddress(absent); w.cleanUp() })
			addressReturns(2, 22)
		}
		then(0, 3, func(w *world) { w.setAddress(absent) }) // the placeholder network is made
		addressReturns(2, 10)
		if s.kind == calicoScripts {
			then(0, 10, (*world).writeMarker)
		}
		then(0.5, 3, (*world).createNetwork)
		then(0.3, 3, (*world).bind)
		flap()
		last := []func(*world){(*world).addHostEndpoint, func(w *world) { w.writeFile("win-1") }}
		for _, i := range r.Perm(len(last)) {
			then(0.1, 2, last[i])
		}
	}

	if chance(0.25) {
		s.restart, s.downFor = between(r, 0, 40), between(r, 2, 15)
	}
	for i := range s.arrivals {
		s.arrivals[i] = between(r, 0, 60)
	}
	return s
}
