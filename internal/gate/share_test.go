package gate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// serialHNS is a node whose HNS answers one call at a time. It also serves the calls that were given up on.
type serialHNS struct {
	*hosttest.Node

	mu      sync.Mutex
	perCall time.Duration
	freeAt  time.Time
	calls   []time.Time // when each call was served
}

// occupy queues some work for HNS, and returns when that will be done.
func (h *serialHNS) occupy(work time.Duration) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.freeAt.Before(time.Now()) {
		h.freeAt = time.Now()
	}
	h.calls = append(h.calls, h.freeAt)
	h.freeAt = h.freeAt.Add(work)
	return h.freeAt
}

// call waits until HNS has served so many calls, one after the other.
func (h *serialHNS) call(ctx context.Context, calls int) error {
	for range calls {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		select {
		case <-time.After(time.Until(h.occupy(h.perCall))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Networks takes one call for a network that is complete. For any other, HNS's second API takes three more.
func (h *serialHNS) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	if err := h.call(ctx, 1); err != nil {
		return nil, err
	}
	if h.Has(hosttest.Unbound) {
		if err := h.call(ctx, 3); err != nil {
			return nil, err
		}
	}
	return h.Node.Networks(ctx, name)
}

// EndpointsOn takes three calls, as it does for an endpoint that is missing.
func (h *serialHNS) EndpointsOn(ctx context.Context, networkID, name string) ([]hns.Endpoint, error) {
	if err := h.call(ctx, 3); err != nil {
		return nil, err
	}
	return h.Node.EndpointsOn(ctx, networkID, name)
}

// shareDuring waits for a span, and returns the percentage of it in which HNS was serving calls.
func (h *serialHNS) shareDuring(span time.Duration) float64 {
	from := time.Now()
	time.Sleep(span)
	h.mu.Lock()
	defer h.mu.Unlock()
	var busy time.Duration
	for _, at := range h.calls {
		if !at.Before(from) && at.Before(from.Add(span)) {
			busy += h.perCall
		}
	}
	return 100 * busy.Seconds() / span.Seconds()
}

// lookOn returns what an ADD does for one look at a machine.
func lookOn(t *testing.T, n *hosttest.Node, m gate.Machine) func(context.Context, gate.Limits) gate.Look {
	p := profile.Flannel
	if n.Has(hosttest.NoEndpoint) {
		// Only Calico needs that endpoint.
		p = profile.Calico
	}
	s := gate.Subject{Machine: m, Needs: subject(t, n, p, "").Needs()}
	return func(ctx context.Context, limits gate.Limits) gate.Look {
		look := s.Look(ctx, limits)
		gate.Record(ctx, n, look)
		return look
	}
}

func waitWith(ctx context.Context, look func(context.Context, gate.Limits) gate.Look) gate.Outcome {
	return gate.Waiter{Look: look, Began: time.Now(), Timeout: 20 * time.Second, Shares: true}.Wait(ctx)
}

// together is a gap between pods at which no two of them read the shared look in the same instant.
const together = 137 * time.Microsecond

// oneByOne is a gap at which some pod of a crowd is always about to time out.
const oneByOne = 700*time.Millisecond + together

// hold starts some pods, each tried again after 2 s as kubelet does. stop returns how many have started.
func hold(t *testing.T, h *serialHNS, pods int, gap time.Duration) (stop func() (started int)) {
	look := lookOn(t, h.Node, h)
	var isOver atomic.Bool
	var started atomic.Int64
	var all sync.WaitGroup
	for i := range pods {
		all.Go(func() {
			time.Sleep(time.Duration(i) * gap)
			for !isOver.Load() {
				if waitWith(t.Context(), look).Action == gate.Start {
					started.Add(1)
					return
				}
				time.Sleep(2 * time.Second)
			}
		})
	}
	return func() int {
		isOver.Store(true)
		all.Wait()
		return int(started.Load())
	}
}

// brokenAfterAPass returns a node whose network has passed once, and has then lost its management IP.
func brokenAfterAPass(t *testing.T, perCall time.Duration) *serialHNS {
	h := &serialHNS{Node: hosttest.New(t), perCall: perCall}
	if o := waitWith(t.Context(), lookOn(t, h.Node, h)); !o.Cause.Ready() {
		t.Fatalf("the first pod got %v", o.Cause)
	}
	time.Sleep(time.Minute)
	h.Set(hosttest.Unbound, true)
	return h
}

func TestACrowdGetsTheVerdictOfOnePod(t *testing.T) {
	for _, perCall := range []time.Duration{750 * time.Millisecond, 1500 * time.Millisecond, 2400 * time.Millisecond} {
		for _, crowd := range []struct {
			pods int
			gap  time.Duration
		}{{pods: 1}, {pods: 20, gap: together}, {pods: 20, gap: time.Second + together}} {
			t.Run(fmt.Sprintf("%d pods, %s apart, %s a call", crowd.pods, crowd.gap, perCall), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					stop := hold(t, brokenAfterAPass(t, perCall), crowd.pods, crowd.gap)
					time.Sleep(30 * time.Second)
					if started := stop(); started > 0 {
						t.Errorf("%d pods have started on a network with no management IP", started)
					}
				})
			})
		}
	}
}

// withoutHostEndpoint returns a node whose network has never had the host's endpoint.
func withoutHostEndpoint(t *testing.T, perCall time.Duration) *serialHNS {
	return &serialHNS{Node: hosttest.New(t, hosttest.NoEndpoint), perCall: perCall}
}

func TestACrowdLeavesHNSAloneAgainAfterAStall(t *testing.T) {
	for _, tc := range []struct {
		name    string
		node    func(*testing.T, time.Duration) *serialHNS
		pods    int
		gap     time.Duration
		stallAt time.Duration
	}{
		{name: "in the middle of their wait", node: brokenAfterAPass, pods: 30, gap: together, stallAt: 28 * time.Second},
		{name: "at their timeout", node: brokenAfterAPass, pods: 30, gap: together, stallAt: 39 * time.Second},
		{name: "while they time out one by one", node: brokenAfterAPass, pods: 30, gap: oneByOne, stallAt: 28 * time.Second},
		// Each pod's timeout can cut a query for the endpoint short. That does not show the node to be ready.
		{name: "while they miss the host's endpoint", node: withoutHostEndpoint, pods: 20, gap: oneByOne, stallAt: 18 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := tc.node(t, 250*time.Millisecond)
				stop := hold(t, h, tc.pods, tc.gap)
				before := h.shareDuring(tc.stallAt)
				h.occupy(5 * time.Second)
				time.Sleep(25 * time.Second)
				after := h.shareDuring(22 * time.Second)
				if started := stop(); started > 0 {
					t.Errorf("%d pods have started on a network that is not ready", started)
				}
				if after > before+10 {
					t.Errorf("their share of HNS was %.0f%% before the stall, and is %.0f%% after it", before, after)
				}
			})
		})
	}
}

// A look that a pod's timeout cuts off has taken HNS's time, and tells the others nothing.
func TestPodsThatTimeOutOneByOneLeaveHNSItsPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const (
			perCall = 350 * time.Millisecond
			// steady is the share of one look of four calls, with a pause of a second after each.
			steady = 58
		)
		h := brokenAfterAPass(t, perCall)
		stop := hold(t, h, 30, oneByOne)
		share := h.shareDuring(2 * time.Minute)
		if started := stop(); started > 0 {
			t.Errorf("%d pods have started on a network that is not ready", started)
		}
		if share > steady+3 {
			t.Errorf("their share of HNS is %.0f%%, want about %d%%", share, steady)
		}
	})
}

// Its last turn begins too late for a look that fails, but a network that is ready takes only one call.
func TestAPodThatIsAloneTakesItsLastTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := brokenAfterAPass(t, 450*time.Millisecond)
		time.AfterFunc(19*time.Second, func() { h.Set(hosttest.Unbound, false) })
		if o := waitWith(t.Context(), lookOn(t, h.Node, h)); !o.Cause.Ready() {
			t.Errorf("the pod got %v", o.Cause)
		}
	})
}

func TestAWaiterThatIsKilledAfterAStallCostsOnlyAFewSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &serialHNS{Node: hosttest.New(t, hosttest.Unbound), perCall: 10 * time.Millisecond}
		h.occupy(9 * time.Second)
		look := lookOn(t, h.Node, h)
		// This look leaves word that HNS is slow.
		ctx, endLook := context.WithCancel(t.Context())
		look(ctx, gate.Limits{Deadline: time.Now().Add(20 * time.Second), Shares: true})
		endLook()
		time.Sleep(3 * time.Second)

		m := &suspending{serialHNS: h, isFrozen: true, resumed: make(chan struct{})}
		var killed sync.WaitGroup
		killed.Go(func() { waitWith(t.Context(), lookOn(t, h.Node, m)) })
		time.Sleep(together)
		began := time.Now()
		o := waitWith(t.Context(), look)
		if took := time.Since(began); took > 4*time.Second {
			t.Errorf("the next pod waited for %s", took)
		}
		if !o.Cause.Ready() {
			t.Errorf("the next pod got %v", o.Cause)
		}
		close(m.resumed)
		killed.Wait()
	})
}

func TestACrowdStartsOnASlowNodeThatBecomesReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &serialHNS{Node: hosttest.New(t, hosttest.Unbound), perCall: 1500 * time.Millisecond}
		time.AfterFunc(5*time.Second, func() { h.Set(hosttest.Unbound, false) })
		look := lookOn(t, h.Node, h)
		var all sync.WaitGroup
		for range 20 {
			time.Sleep(together)
			all.Go(func() {
				if o := waitWith(t.Context(), look); o.Action != gate.Start {
					t.Errorf("a pod has given up: %v", o.Cause)
				}
			})
		}
		all.Wait()
	})
}

// unhurried is a node on which reading or writing a volatile text takes time, so that other waiters can get in between.
type unhurried struct {
	*hosttest.Node
	perRead  time.Duration
	perWrite time.Duration
}

func (u unhurried) VolatileText(name string) string {
	time.Sleep(u.perRead)
	return u.Node.VolatileText(name)
}

func (u unhurried) SetVolatileText(name, value string) error {
	time.Sleep(u.perWrite)
	return u.Node.SetVolatileText(name, value)
}

// Nothing locks what the waiters share. In whatever order they read and write it, no turn may be left without a waiter.
func TestWaitersThatOvertakeEachOtherAllStartSoonAfterTheNodeIsReady(t *testing.T) {
	const pods, reaction = 8, time.Second / 2
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
			n := hosttest.New(t, hosttest.Unbound)
			readyAfter := upTo(time.Second)
			time.AfterFunc(readyAfter, func() { n.Set(hosttest.Unbound, false) })
			var all sync.WaitGroup
			for range pods {
				perAccess := upTo(2 * time.Millisecond)
				look := lookOn(t, n, unhurried{Node: n, perRead: perAccess, perWrite: perAccess})
				all.Go(func() {
					o := waitWith(t.Context(), look)
					if !o.Cause.Ready() {
						t.Errorf("seed %d: a pod got %v", seed, o.Cause)
					}
					if late := o.Waited - readyAfter; late > reaction {
						t.Errorf("seed %d: a pod started %s after the node was ready", seed, late)
					}
				})
			}
			all.Wait()
		})
	}
}

func TestOnlyOneOfTheWaitersThatFindTheTurnFreeAsks(t *testing.T) {
	queries := func(pods int) (count int) {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t, hosttest.Unbound)
			n.Latency = 250 * time.Millisecond
			waitWith(t.Context(), lookOn(t, n, n))
			time.Sleep(2 * time.Second)
			before := n.Counts().Queries
			var all sync.WaitGroup
			for i := range pods {
				look := lookOn(t, n, unhurried{Node: n, perWrite: time.Duration(1+i) * 100 * time.Microsecond})
				all.Go(func() { look(t.Context(), gate.Limits{Deadline: time.Now().Add(20 * time.Second), Shares: true}) })
			}
			all.Wait()
			count = n.Counts().Queries - before
		})
		return count
	}
	if one, ten := queries(1), queries(10); ten != one {
		t.Errorf("%d queries for 10 pods, and %d for one", ten, one)
	}
}

func TestADamagedTurnHoldsNoPod(t *testing.T) {
	for _, damaged := range []string{`{`, `{"Next": 9000000000000000000}`, `{"ID": 4, "Began": 9000000000000000000, "Next": 9000000000000000000}`} {
		t.Run(damaged, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				time.Sleep(time.Minute) // At an uptime of 0, a look that never was would count as a new one.
				network := subject(t, n, profile.Flannel, "").Needs().Network
				if err := n.SetVolatileText("turn "+network, damaged); err != nil {
					t.Fatal(err)
				}
				began := time.Now()
				if o := waitWith(t.Context(), lookOn(t, n, n)); !o.Cause.Ready() {
					t.Errorf("the pod got %v", o.Cause)
				}
				if took := time.Since(began); took > time.Second {
					t.Errorf("the pod waited for %s", took)
				}
			})
		})
	}
}

// A pod that is suspended in its query is like one that was killed there: it never ends its turn.
func TestATurnThatNeverEndsFailsNoPodOnAReadyNode(t *testing.T) {
	for _, tc := range []struct {
		name        string
		slowEarlier bool
		readyAt     time.Duration
		startsBy    time.Duration
	}{
		{name: "early in the wait", readyAt: 2 * time.Second, startsBy: 6 * time.Second},
		{name: "just before the timeout", readyAt: 17500 * time.Millisecond, startsBy: 21 * time.Second},
		{name: "long after HNS was slow", slowEarlier: true, startsBy: 4 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := &serialHNS{Node: hosttest.New(t, hosttest.Unbound), perCall: 2 * time.Second}
				if tc.slowEarlier {
					waitWith(t.Context(), lookOn(t, h.Node, h))
					time.Sleep(time.Minute)
				}
				h.perCall = 10 * time.Millisecond

				// The first pod to ask HNS after this time is suspended, and the node is then ready.
				m := &suspending{serialHNS: h, from: time.Now().Add(tc.readyAt), resumed: make(chan struct{})}
				look := lookOn(t, h.Node, m)
				const pods = 5
				outcomes := make(chan gate.Outcome, pods)
				for range pods {
					time.Sleep(together)
					go func() { outcomes <- waitWith(t.Context(), look) }()
				}
				for range pods - 1 {
					o := <-outcomes
					if !o.Cause.Ready() {
						t.Errorf("a pod got %v", o.Cause)
					}
					if o.Waited > tc.startsBy {
						t.Errorf("a pod waited for %s", o.Waited)
					}
				}
				close(m.resumed)
				<-outcomes
			})
		})
	}
}

// suspending stops one caller in its query, and then mends the network.
type suspending struct {
	*serialHNS
	from      time.Time
	hasCaught atomic.Bool
	resumed   chan struct{}
	// isFrozen also stops all writes from then on. It is for a machine that only one waiter uses.
	isFrozen bool
}

func (s *suspending) SetVolatileText(name, value string) error {
	if s.isFrozen && s.hasCaught.Load() {
		<-s.resumed
	}
	return s.serialHNS.SetVolatileText(name, value)
}

func (s *suspending) Networks(ctx context.Context, name string) ([]hnsready.Network, error) {
	if !time.Now().Before(s.from) && s.hasCaught.CompareAndSwap(false, true) {
		s.Set(hosttest.Unbound, false)
		<-s.resumed
	}
	return s.serialHNS.Networks(ctx, name)
}
