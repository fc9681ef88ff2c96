package gate_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// pause is the shortest between two looks.
const pause = 50 * time.Millisecond

// faults are in the order of the checks that they fail.
var faults = []struct {
	fault hosttest.Fault
	check string
}{
	{hosttest.NoFile, "subnet-file"}, {hosttest.Hung, "hns"}, {hosttest.Down, "hns"}, {hosttest.NoNetwork, "network"},
	{hosttest.OtherSubnet, "subnet"}, {hosttest.Unbound, "management-ip"}, {hosttest.NoAddress, "interface"}, {hosttest.NoPlugin, "plugin"},
}

// failing returns the checks that do not pass now.
func failing(n *hosttest.Node) (checks []string) {
	for _, f := range faults {
		if n.Has(f.fault) {
			checks = append(checks, f.check)
		}
	}
	return checks
}

// requestOn waits as an ADD does.
func requestOn(t *testing.T, n *hosttest.Node, p profile.Profile, readiness string) gate.Waiter {
	e := subject(t, n, p, readiness)
	w := gate.Waiter{Began: time.Now(), Timeout: e.Timeout, Shares: true}
	w.Look = func(ctx context.Context, limits gate.Limits) gate.Look {
		look := e.Look(ctx, limits)
		gate.Record(ctx, n, look)
		return look
	}
	if e.Source != "" {
		w.ConfDir = filepath.Dir(e.Source)
	}
	return w
}

func request(t *testing.T, n *hosttest.Node, readiness string) gate.Waiter {
	return requestOn(t, n, profile.Flannel, readiness)
}

// following is a request that follows net.d/theirs.conf, and ends its wait for a reload.
func following(t *testing.T, n *hosttest.Node) gate.Waiter {
	return request(t, n, fmt.Sprintf(`"source": %q`, n.Path("net.d/theirs.conf")))
}

func wantReadyAfter(t *testing.T, o gate.Outcome, waited time.Duration) {
	t.Helper()
	if !o.Cause.Ready() {
		t.Errorf("it is not ready: %v", o.Cause)
	}
	if o.Waited != waited {
		t.Errorf("it waited for %s, want %s", o.Waited, waited)
	}
}

func wantOneQuery(t *testing.T, n *hosttest.Node) {
	t.Helper()
	if n.Counts() != (hosttest.Counts{Queries: 1}) {
		t.Errorf("got %+v, want one query", n.Counts())
	}
}

func TestAReadyNodeCostsOneQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Write("net.d/theirs.conf", n.Entry("flannel", ""))
		r := following(t, n)
		o := r.Wait(t.Context())
		time.Sleep(time.Minute)
		wantReadyAfter(t, o, 0)
		wantOneQuery(t, n)
	})
}

func TestAFileIsPolledAndHNSIsLeftAloneUntilItIsThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t, hosttest.NoFile)
		time.AfterFunc(3123*time.Millisecond, func() { n.Set(hosttest.NoFile, false) })
		wantReadyAfter(t, request(t, n, "").Wait(t.Context()), 3150*time.Millisecond)
		wantOneQuery(t, n)
	})
}

func TestWhatWasReadBeforeHNSHeldALookUpIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t, hosttest.Hung)
		time.AfterFunc(5*time.Second, func() { n.Set(hosttest.NoFile, true); n.Set(hosttest.Hung, false) })
		if o := request(t, n, "").Wait(t.Context()); o.Cause.Check != "subnet-file" {
			t.Errorf("got %v", o.Cause)
		}
	})
}

func TestASlowLookEndsAtTheDeadlineAndAGoodNetworkIsEnough(t *testing.T) {
	for _, tc := range []struct {
		latency time.Duration
		goesOn  bool
	}{
		{3 * time.Second, true},
		{19 * time.Second, true},
		{21 * time.Second, false},
	} {
		t.Run(tc.latency.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t)
				n.Latency = tc.latency
				r := requestOn(t, n, profile.Calico, "")
				if o := r.Wait(t.Context()); (o.Action == gate.Start) != tc.goesOn {
					t.Errorf("got %s", summary(o.Decision))
				}
				if n.Counts().Queries > 2 {
					t.Errorf("it made %d queries", n.Counts().Queries)
				}
				if took := time.Since(r.Began); took > r.Timeout+gate.Grace {
					t.Errorf("it took %s", took)
				}
			})
		})
	}
}

func TestTheVerdictIsTheLastCheckThatFailedAndNotTheQueryThatWasCutOff(t *testing.T) {
	for latency := 700 * time.Millisecond; latency < 19*time.Second; latency += 1300 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t, hosttest.Unbound)
			n.Latency = latency
			o := request(t, n, "").Wait(t.Context())
			if endOf(o) != TimedOut || o.Cause.Check != "management-ip" {
				t.Errorf("%s a query: the cause is %v", latency, o.Cause)
			}
			if o.Waited > 20*time.Second+gate.Grace {
				t.Errorf("%s a query: it waited for %s", latency, o.Waited)
			}
		})
	}
}

func TestAWaitEndsEarlyForAReload(t *testing.T) {
	for _, tc := range []struct {
		name     string
		fault    hosttest.Fault
		noSource bool
		latency  time.Duration
		want     string
	}{
		{name: "while HNS is polled", fault: hosttest.Unbound, want: "management-ip"},
		{name: "not before a check fails", latency: 900 * time.Millisecond},
		{name: "a change before the watch", fault: hosttest.Unbound, latency: 900 * time.Millisecond, want: "management-ip"},
		{name: "the source comes, not ready", fault: hosttest.Unbound, noSource: true, want: "management-ip"},
		{name: "the source comes, all ready", noSource: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, tc.fault)
				n.Latency = tc.latency
				write := func() { n.Write("net.d/theirs.conf", n.Entry("flannel", "")) }
				change := func() { n.Write("net.d/other.tmp", "") }
				if tc.noSource {
					change = write
				} else {
					write()
				}
				time.AfterFunc(700*time.Millisecond, change)
				o := following(t, n).Wait(t.Context())
				msg, _ := o.Message(n, "")
				if string(o.Cause.Check) != tc.want {
					t.Errorf("got %s, want the check %q", msg, tc.want)
				}
				endedForReload := endOf(o) == EndedForReload
				if endedForReload != (tc.want != "") {
					t.Errorf("ended for a reload: %t", endedForReload)
				}
				if o.Waited >= time.Second+tc.latency {
					t.Errorf("it waited for %s", o.Waited)
				}
				if endedForReload && !strings.HasPrefix(msg, text.RetrySoon) {
					t.Errorf("%q does not ask for a quick retry", msg)
				}
			})
		})
	}
}

// A file's time can be a tick ahead of the clock. A time far ahead is from a clock step.
func TestAReloadIsNoticedByAFilesTime(t *testing.T) {
	for _, tc := range []struct {
		name     string
		modified time.Duration
		want     End
	}{
		{"written before the ADD", -time.Second, TimedOut},
		{"written during the ADD", 16 * time.Millisecond, EndedForReload},
		{"written with a clock that was ahead", time.Hour, TimedOut},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := hosttest.New(t, hosttest.Unbound)
				n.Write("net.d/theirs.conf", n.Entry("flannel", ""))
				if err := os.Chtimes(n.Path("net.d/theirs.conf"), time.Time{}, time.Now().Add(tc.modified)); err != nil {
					t.Fatal(err)
				}
				if o := following(t, n).Wait(t.Context()); endOf(o) != tc.want {
					t.Errorf("modified at %s: the wait ended after %s", tc.modified, o.Waited)
				}
			})
		})
	}
}

// Faults come and go in a random order, at times that no poll falls on.
func TestRandomOrdersOfEvents(t *testing.T) {
	const timeout, reaction = 8 * time.Second, 1100 * time.Millisecond
	outcomes := map[bool]int{}
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			random, n, began := rand.New(rand.NewPCG(seed, 0)), hosttest.New(t), time.Now()
			type span struct {
				from    time.Duration
				failing []string
			}
			var history []span
			set := func(fault hosttest.Fault, on bool) {
				n.Set(fault, on)
				history = append(history, span{time.Since(began), failing(n)})
			}
			for _, f := range faults {
				set(f.fault, random.IntN(3) == 0)
			}

			var starts []time.Duration
			done := make(chan gate.Outcome, 1)
			go func() {
				o := request(t, n, `"timeout": 8`).Wait(t.Context())
				if o.Cause.Ready() {
					starts = append(starts, time.Since(began))
					if checks := failing(n); checks != nil {
						t.Errorf("seed %d: ready while %s fails", seed, checks)
					}
				}
				done <- o
			}()
			hungNearTheEnd := false
			for time.Since(began) < timeout {
				wasHung := n.Has(hosttest.Hung)
				time.Sleep(time.Duration(random.Int64N(int64(700*time.Millisecond))) | 1)
				set(faults[random.IntN(len(faults))].fault, random.IntN(7) == 0)
				hungNearTheEnd = hungNearTheEnd || wasHung && time.Since(began) > timeout-reaction
			}
			o := <-done

			ready := o.Cause.Ready()
			outcomes[ready]++
			if o.Waited > timeout+gate.Grace || !ready && o.Waited < timeout {
				t.Errorf("seed %d: %v after %s, with starts at %v", seed, o.Cause, o.Waited, starts)
			}
			var named bool
			for i, s := range history[:len(history)-1] {
				until := min(history[i+1].from, timeout)
				// While HNS is silent, the failure before that is the last evidence.
				named = named || (until > timeout-reaction || hungNearTheEnd) && slices.Contains(s.failing, string(o.Cause.Check))
				for j := i + 1; j < len(history)-1 && history[j].failing == nil; j++ {
					until = min(history[j+1].from, timeout)
				}
				if s.failing == nil && until-s.from > reaction && (!ready || starts[0] > s.from+reaction) {
					t.Errorf("seed %d: ready from %s to %s, but the starts are %v", seed, s.from, until, starts)
				}
			}
			if !ready && !named {
				t.Errorf("seed %d: %v was not true near the deadline: %v", seed, o.Cause, history)
			}
		})
	}
	if outcomes[true] < 20 || outcomes[false] < 20 {
		t.Errorf("the seeds are one-sided: %v", outcomes)
	}
}

// End is why a wait ended.
type End int

const (
	TimedOut End = iota
	Silent
	EndedForReload
	Ready
)

func endOf(o gate.Outcome) End {
	switch {
	case o.Cause.Ready():
		return Ready
	case o.EndedForReload:
		return EndedForReload
	case o.Cause.Silent():
		return Silent
	}
	return TimedOut
}

func TestAWaiterThatIsSuspendedInItsLookHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t, hosttest.Unbound)
		request(t, n, `"timeout": 3`).Wait(t.Context()) // its failure is there to be relied on
		time.Sleep(time.Second)
		suspended := subject(t, n, profile.Flannel, "")
		go gate.Subject{Machine: stuck{n}, Needs: suspended.Needs()}.Look(t.Context(), gate.Limits{Deadline: time.Now().Add(time.Hour), Shares: true})
		synctest.Wait()
		n.Set(hosttest.Unbound, false)
		if o := request(t, n, "").Wait(t.Context()); !o.Cause.Ready() || o.Waited < time.Second || o.Waited > 4*time.Second {
			t.Errorf("%v after %s", o.Cause, o.Waited)
		}
	})
}

// stuck is the node as a suspended process sees it.
type stuck struct{ *hosttest.Node }

func (stuck) Networks(ctx context.Context, _ string) ([]hnsready.Network, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAFailureUnderOtherNeedsHoldsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		go request(t, n, `"interface": "Backup"`).Wait(t.Context())
		time.Sleep(time.Second)
		if o := request(t, n, "").Wait(t.Context()); !o.Cause.Ready() || o.Waited != 0 {
			t.Errorf("%v after %s", o.Cause, o.Waited)
		}
	})
}

func TestHeldPodsThatAreTriedAgainCostHNSWhatOneDoes(t *testing.T) {
	queries := func(pods int) (count int) {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t, hosttest.Unbound)
			n.Latency = 100 * time.Millisecond
			var wg sync.WaitGroup
			for i := range pods {
				wg.Go(func() {
					time.Sleep(time.Duration(i) * (7*time.Millisecond + together))
					for range 3 {
						if o := request(t, n, "").Wait(t.Context()); o.Action != gate.GiveUp || o.Cause.Check != "management-ip" {
							t.Errorf("got %+v", o.Decision)
						}
						time.Sleep(2 * time.Second)
					}
				})
			}
			wg.Wait()
			count = n.Counts().Queries
		})
		return count
	}
	if one, sixty := queries(1), queries(60); sixty > one*3/2 {
		t.Errorf("%d queries for 60 pods, and %d for one", sixty, one)
	}
}

func TestNoWaiterOfACrowdFailsOnANetworkThatHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t, hosttest.Unbound)
		n.Latency = 900 * time.Millisecond // too slow for 30 turns, and for a look in the grace
		const readyAfter = 8 * time.Second
		began := time.Now()
		time.AfterFunc(readyAfter, func() { n.Set(hosttest.Unbound, false) })
		var wg sync.WaitGroup
		for range 30 {
			time.Sleep(together)
			w := request(t, n, "")
			wg.Go(func() {
				if o := w.Wait(t.Context()); o.Action != gate.Start {
					t.Errorf("a pod has given up: %v", o.Cause)
				}
				if took := time.Since(began); took < readyAfter {
					t.Errorf("a pod started after %s, before the network was ready", took)
				}
			})
		}
		wg.Wait()
	})
}

func TestAHundredWaitersPollLikeOneAndAllPassAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const waiters, readyAfter = 100, 10 * time.Second
		n := hosttest.New(t, hosttest.Unbound)
		time.AfterFunc(readyAfter, func() { n.Set(hosttest.Unbound, false) })
		var wg sync.WaitGroup
		for range waiters {
			time.Sleep(together)
			w := request(t, n, "")
			wg.Go(func() {
				o := w.Wait(t.Context())
				if !o.Cause.Ready() || o.Waited > readyAfter+time.Second/2 {
					t.Errorf("%v after %s", o.Cause, o.Waited)
				}
			})
		}
		wg.Wait()
		// Each starts on a look of its own.
		if polls := n.Counts().Queries - waiters; polls > 2*int(readyAfter/pause) {
			t.Errorf("%d polls in %s", polls, readyAfter)
		}
	})
}
