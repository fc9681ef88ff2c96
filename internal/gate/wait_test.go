package gate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestAReadyNodeCostsOneQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.write("net.d/theirs.conf", "{"+n.entry()+"}")
		o := n.gate(fmt.Sprintf(`"source": %q`, n.path("net.d/theirs.conf"))).Wait(t.Context(), Hooks{
			Progress: func(Report, time.Duration) { t.Error("something to log") },
		})
		time.Sleep(time.Minute)
		if !o.Verdict().Ready() || o.Waited != 0 || n.queries != 1 || len(n.watchers) != 0 || n.turns != 0 {
			t.Errorf("%v after %s: %d queries, %d watchers, %d turns", o.Verdict(), o.Waited, n.queries, len(n.watchers), n.turns)
		}
	})
}

func TestAFileWakesTheWaitAtOnceAndHNSIsLeftAloneUntilThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "no file")
		time.AfterFunc(3123*time.Millisecond, func() { n.set("no file", false) })
		if o := n.gate("").Wait(t.Context(), Hooks{}); !o.Verdict().Ready() || o.Waited != 3123*time.Millisecond || n.queries != 1 {
			t.Errorf("%v after %s and %d queries", o.Verdict(), o.Waited, n.queries)
		}
	})
}

func TestProgressIsEachChangeOfCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order := []string{"down", "no network", "unbound", "no address"}
		n := newNode(t, order...)
		for i, fault := range order {
			time.AfterFunc(time.Duration(i+1)*time.Second, func() { n.set(fault, false) })
		}
		var got []hnsready.Check
		n.gate("").Wait(t.Context(), Hooks{Progress: func(r Report, _ time.Duration) { got = append(got, r.Verdict().Check) }})
		if !slices.Equal(got, []hnsready.Check{"hns", "network", "management-ip", "interface"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAFailedStartIsTriedAgainAndAGoodOneNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failures, want := range map[int]string{3: "ready", 1e6: "plugin: the real plugin cannot be started: locked"} {
			starts := 0
			o := newNode(t).gate("").Wait(t.Context(), Hooks{Start: func(Report) error {
				if starts++; starts <= failures {
					return errors.New("locked")
				}
				return nil
			}})
			if o.Verdict().String() != want || o.Verdict().Ready() && starts != failures+1 || starts > 1000 {
				t.Errorf("%v after %d starts", o.Verdict(), starts)
			}
		}
	})
}

func TestALookThatHNSHeldUpIsTakenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, "hung")
		time.AfterFunc(5*time.Second, func() { n.set("no file", true); n.set("hung", false) })
		if o := n.gate("").Wait(t.Context(), Hooks{}); o.Verdict().Check != "subnet-file" {
			t.Errorf("got %v", o.Verdict())
		}
	})
}

type never struct{}

func (never) Take(ctx context.Context) { <-ctx.Done() }
func (never) Leave()                   {}

func TestAWaiterThatNeverGetsATurnReportsAFreshReasonOnTime(t *testing.T) {
	for fault, want := range map[string]hnsready.Check{"unbound": "management-ip", "hung": "hns", "none": ""} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, "no network")
			time.AfterFunc(5*time.Second, func() { n.set(fault, true); n.set("no network", false) })
			g := n.gate("")
			g.Host.NewTurn = func(string) Turn { return never{} }
			if o := g.Wait(t.Context(), Hooks{}); o.Verdict().Check != want || o.Waited > 20*time.Second || n.queries != 2 {
				t.Errorf("%s: %v after %s and %d queries", fault, o.Verdict(), o.Waited, n.queries)
			}
		})
	}
}

func TestGivingWay(t *testing.T) {
	for name, tc := range map[string]struct {
		fault    string
		noSource bool
		want     hnsready.Check
	}{
		"while HNS is polled":         {fault: "unbound", want: "management-ip"},
		"while the first look hangs":  {fault: "hung", want: "hns"},
		"the source comes, not ready": {fault: "unbound", noSource: true, want: "management-ip"},
		"the source comes, all ready": {noSource: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, tc.fault)
			write := func() { n.write("net.d/theirs.conf", "{"+n.entry()+"}") }
			change := func() { n.write("net.d/other.tmp", "") }
			if tc.noSource {
				change = write
			} else {
				write()
			}
			time.AfterFunc(700*time.Millisecond, change)
			o := n.gate(fmt.Sprintf(`"source": %q`, n.path("net.d/theirs.conf"))).Wait(t.Context(), Hooks{})
			msg, _ := o.Message()
			if o.Verdict().Check != tc.want || o.GaveWay != (tc.want != "") || o.Waited >= time.Second || o.GaveWay && !strings.HasPrefix(msg, retrySoon) {
				t.Errorf("%s: %s, after %s", name, msg, o.Waited)
			}
			time.Sleep(time.Second)
		})
	}
}

// A write can come before the watch is in place. Its time then tells, even if the
// file system's clock is a tick ahead. A time far ahead is from a clock step.
func TestGivingWayToAChangeBeforeTheWatch(t *testing.T) {
	for modified, want := range map[time.Duration]bool{-time.Second: false, slowLook / 2: true, slowLook + 16*time.Millisecond: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, "hung")
			source := n.path("net.d/theirs.conf")
			n.write("net.d/theirs.conf", "{"+n.entry()+"}")
			if err := os.Chtimes(source, time.Time{}, time.Now().Add(modified)); err != nil {
				t.Fatal(err)
			}
			if o := n.gate(fmt.Sprintf(`"timeout": 2, "source": %q`, source)).Wait(t.Context(), Hooks{}); o.GaveWay != want {
				t.Errorf("modified at %s: the wait ended after %s", modified, o.Waited)
			}
		})
	}
}

// Faults come and go in a random order, at times that no poll falls on.
func TestRandomOrdersOfEvents(t *testing.T) {
	const timeout, reaction = 8 * time.Second, 1100 * time.Millisecond
	outcomes := map[bool]int{}
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			random, n, began := rand.New(rand.NewPCG(seed, 0)), newNode(t), time.Now()
			type span struct {
				from    time.Duration
				failing []string
			}
			var history []span
			set := func(fault string, on bool) {
				n.set(fault, on)
				history = append(history, span{time.Since(began), n.failing()})
			}
			for _, f := range faults {
				set(f[0], random.IntN(3) == 0)
			}

			var starts []time.Duration
			done := make(chan Outcome, 1)
			go func() {
				done <- n.gate(`"timeout": 8`).Wait(t.Context(), Hooks{Start: func(Report) error {
					starts = append(starts, time.Since(began))
					if failing := n.failing(); failing != nil {
						t.Errorf("seed %d: started while %s fails", seed, failing)
					}
					return nil
				}})
			}()
			for time.Since(began) < timeout {
				time.Sleep(time.Duration(random.Int64N(int64(700*time.Millisecond))) | 1)
				set(faults[random.IntN(len(faults))][0], random.IntN(7) == 0)
			}
			o := <-done

			ready := o.Verdict().Ready()
			if outcomes[ready]++; o.Waited > timeout || ready != (len(starts) == 1) || !ready && o.Waited != timeout {
				t.Errorf("seed %d: %v after %s, with starts at %v", seed, o.Verdict(), o.Waited, starts)
			}
			var named bool
			for i, s := range history[:len(history)-1] {
				until := min(history[i+1].from, timeout)
				named = named || until > timeout-reaction && slices.Contains(s.failing, string(o.Verdict().Check))
				for j := i + 1; j < len(history)-1 && history[j].failing == nil; j++ {
					until = min(history[j+1].from, timeout)
				}
				if s.failing == nil && until-s.from > reaction && (!ready || starts[0] > s.from+reaction) {
					t.Errorf("seed %d: ready from %s to %s, but the starts are %v", seed, s.from, until, starts)
				}
			}
			if !ready && !named {
				t.Errorf("seed %d: %v was not true near the deadline: %v", seed, o.Verdict(), history)
			}
		})
	}
	if outcomes[true] < 20 || outcomes[false] < 20 {
		t.Errorf("the seeds are one-sided: %v", outcomes)
	}
}
