package replay

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

var boots = flag.Int("boots", 200, "how many boots to replay")

type setUp int

const (
	unwrapped setUp = iota
	fileWait
	hnsgate
	withRepair
)

var setUpNames = [...]string{"unwrapped", "a wait for the file", "hnsgate", "hnsgate with repair"}

const (
	// judgedAfter is the time from the node having settled to the verdict on its pods.
	judgedAfter = 2 * time.Minute
	// A pod was held needlessly if it would have had a lasting network this much sooner unwrapped.
	needless = 5 * time.Second
)

// outcome is how a pod ended.
type outcome struct {
	hasNetwork bool
	started    time.Duration // its last sandbox, from the pod's arrival
}

// awaitFile polls for subnet.env or Calico's nodename file, as long as hnsgate waits.
func (v *virtual) awaitFile() error {
	for waited := time.Duration(0); v.now().file == ""; waited += time.Second {
		if waited >= netconf.DefaultTimeout {
			return errors.New("timed out")
		}
		time.Sleep(time.Second)
	}
	return nil
}

func replayBoot(t *testing.T, seed uint64, how setUp) (outcomes [podsPerBoot]outcome) {
	v := newVirtual(t, newScript(seed))
	if how >= hnsgate {
		v.install(install.Settings{Repair: how == withRepair}, false)
	}
	v.earlierBoot(func() { _, _ = v.addSandbox("earlier", nil) }, func() { time.Sleep(time.Hour); v.Reboot() })
	var before func() error
	switch how {
	case fileWait:
		before = v.awaitFile
	case withRepair:
		defer time.Sleep(time.Minute) // the model's crictl finishes a stop that is under way
		defer v.watch()()
	}

	ctx, end := context.WithCancel(t.Context())
	var (
		wg      sync.WaitGroup
		running [podsPerBoot]atomic.Pointer[sandbox]
		started [podsPerBoot]atomic.Int64
	)
	for i := range podsPerBoot {
		wg.Go(func() {
			time.Sleep(v.arrivals[i])
			arrived, r := time.Now(), rand.New(rand.NewPCG(seed, uint64(i+1)))
			v.keepRunning(ctx, fmt.Sprint("pod", i), r, before, func(s *sandbox) {
				started[i].Store(int64(time.Since(arrived)))
				running[i].Store(s)
			})
		})
	}
	began := time.Now()
	v.play()
	time.Sleep(time.Until(began.Add(slices.Max(v.arrivals[:]))))
	// Once all pods have a network nothing takes it away, so the rest of the time is left out.
	for settled, all := time.Now(), false; !all && time.Since(settled) < judgedAfter; {
		time.Sleep(5 * time.Second)
		all = true
		for i := range outcomes {
			s := running[i].Load()
			outcomes[i] = outcome{s != nil && v.hasNetwork(s.endpoint, s.fileRead), time.Duration(started[i].Load())}
			all = all && outcomes[i].hasNetwork
		}
	}
	end()
	wg.Wait()
	return outcomes
}

// tally counts the pods of one set-up under one combination of assumptions.
type tally struct{ pods, without, worse, heldNeedlessly int }

func TestReplay(t *testing.T) {
	var tallies [len(setUpNames)][combinations]tally
	t.Run("boots", func(t *testing.T) {
		for c := range combinations {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				t.Parallel()
				for seed := uint64(c); seed < uint64(*boots); seed += combinations {
					var outcomes [len(setUpNames)][podsPerBoot]outcome
					for how := range outcomes {
						synctest.Test(t, func(t *testing.T) { outcomes[how] = replayBoot(t, seed, setUp(how)) })
						for i, o := range outcomes[how] {
							tallies[how][c].add(o, outcomes[unwrapped][i])
						}
					}
				}
			})
		}
	})

	var table strings.Builder
	fmt.Fprintf(&table, "%d boots of %d pods: the count, and per 1,000 pods the range over the assumptions\n", *boots, podsPerBoot)
	fmt.Fprintf(&table, "%-20s %-24s %-24s %s\n", "", "lost", "only because of the wait", "held needlessly")
	var without [len(setUpNames)]int
	for how, name := range setUpNames {
		var lost, worse, held string
		without[how], lost = spread(tallies[how], func(t tally) int { return t.without })
		_, worse = spread(tallies[how], func(t tally) int { return t.worse })
		_, held = spread(tallies[how], func(t tally) int { return t.heldNeedlessly })
		fmt.Fprintf(&table, "%-20s %-24s %-24s %s\n", name, lost, worse, held)
	}
	for c := range combinations {
		fmt.Fprintf(&table, "%+v:", assumptionsOf(uint64(c)))
		for how := range tallies {
			fmt.Fprint(&table, " ", tallies[how][c].without)
		}
		fmt.Fprintln(&table)
	}
	t.Log(&table)
	if without[hnsgate] > without[unwrapped]/2 || without[withRepair] > without[hnsgate]/2 {
		t.Errorf("pods without a network, by set-up: %v", without)
	}
}

func (t *tally) add(o, unwrapped outcome) {
	t.pods++
	switch {
	case !o.hasNetwork:
		t.without++
		if unwrapped.hasNetwork {
			t.worse++
		}
	case unwrapped.hasNetwork && o.started > unwrapped.started+needless:
		t.heldNeedlessly++
	}
}

func spread(tallies [combinations]tally, count func(tally) int) (total int, text string) {
	var rates []float64
	for _, t := range tallies {
		total += count(t)
		rates = append(rates, 1000*float64(count(t))/float64(max(t.pods, 1)))
	}
	return total, fmt.Sprintf("%d (%.1f to %.1f)", total, slices.Min(rates), slices.Max(rates))
}
