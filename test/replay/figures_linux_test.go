package replay

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

// truth is what happened to the pods of a boot, by the simulator's record.
type truth struct {
	// spared counts those that came while a network existed, did not join it, and outlasted it.
	spared, cutOff int
	delays         []time.Duration // of each, from its arrival until it ran
	works          [podsPerBoot]bool
}

// playAndReport plays a boot with the log on and a watcher.
func playAndReport(t *testing.T, seed uint64, mode string) (doctor.Report, truth) {
	v := newVirtual(t, newScript(seed))
	v.install(install.Settings{Mode: mode}, true)
	stopWatching := v.watch()
	v.earlierBoot(func() { _, _ = v.addSandbox("earlier", nil) }, func() {
		stopWatching()
		time.Sleep(time.Hour)
		v.Reboot()
		stopWatching = v.watch()
	})
	defer stopWatching()
	v.Remove("results")

	ctx, end := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	var sandboxes [podsPerBoot]*sandbox
	var met [podsPerBoot][]string
	actual := truth{delays: make([]time.Duration, podsPerBoot)}
	for i := range sandboxes {
		wg.Go(func() {
			time.Sleep(v.arrivals[i])
			arrived, started := time.Now(), make(chan struct{})
			wg.Go(func() {
				for {
					met[i] = append(met[i], v.find(v.network).ID)
					select {
					case <-started:
						return
					case <-time.After(50 * time.Millisecond):
					}
				}
			})
			sandboxes[i] = v.startPod(fmt.Sprint("pod", i), rand.New(rand.NewPCG(seed, uint64(i+1))), func() bool { return ctx.Err() != nil }, nil)
			actual.delays[i] = time.Since(arrived)
			close(started)
		})
	}
	began := time.Now()
	v.play()
	time.Sleep(max(time.Until(began.Add(slices.Max(v.arrivals[:]))), 0) + time.Minute)
	end()
	wg.Wait()

	for i, s := range sandboxes {
		joined := ""
		for _, a := range v.hns.Attachments() {
			if s != nil && a.Endpoint == s.endpoint {
				joined, actual.works[i] = a.Network.ID, v.hasNetwork(s.endpoint, s.fileRead)
			}
		}
		if joined != "" && !v.hasEndpoint(s.endpoint) {
			actual.cutOff++
		}
		if slices.ContainsFunc(met[i], func(id string) bool { return id != "" && id != joined && v.hns.Deleted(id) }) {
			actual.spared++
		}
	}
	surveyor := survey.Surveyor{Machine: v, Profile: v.profile, Timeout: time.Minute}
	return doctor.Judge(surveyor.Read(t.Context(), v.runtime()), doctor.Options{Since: 50 * time.Minute}), actual
}

func TestTheReportOfABootClaimsNoMoreThanHappened(t *testing.T) {
	t.Parallel()
	var saved, spared, cutOff, trulyCutOff, safe int
	for seed := range uint64(*boots / 3) {
		var reports [2]doctor.Report
		var truths [2]truth
		for i, mode := range []string{install.Observe, install.Enforce} {
			synctest.Test(t, func(t *testing.T) { reports[i], truths[i] = playAndReport(t, seed, mode) })
			b, actual := reports[i].ThisBoot, truths[i]
			var total time.Duration
			for _, d := range actual.delays {
				total += d
			}
			if b.Saved > actual.spared || b.CutOff > actual.cutOff || b.Held+b.WouldHaveHeld > podsPerBoot ||
				b.TotalHeldMs > total.Milliseconds() || b.LongestHeldMs > slices.Max(actual.delays).Milliseconds() {
				t.Errorf("seed %d, %s: it claims %+v, and the truth is %+v", seed, mode, b, actual)
			}
			cutOff, trulyCutOff = cutOff+b.CutOff, trulyCutOff+actual.cutOff
		}
		saved, spared = saved+reports[1].ThisBoot.Saved, spared+truths[1].spared
		for pod := range podsPerBoot {
			delay := truths[1].delays[pod] - truths[0].delays[pod]
			if reports[0].Enforcing.Safe == "yes" && truths[0].works[pod] && delay > 2*time.Minute {
				t.Errorf("seed %d: enforcing is called safe, and holds a pod that worked for %s", seed, delay)
			}
			if strings.Contains(reports[1].Text(false), "gained nothing") && truths[1].works[pod] && !truths[0].works[pod] {
				t.Errorf("seed %d: the gate is said to have gained nothing, and has saved pod %d", seed, pod)
			}
		}
		safe += strings.Count(reports[0].Enforcing.Safe, "yes")
	}
	t.Logf("saved: %d of %d; cut off: %d of %d; safe: %d of %d boots", saved, spared, cutOff, trulyCutOff, safe, *boots/3)
	if saved < spared/2 || cutOff < trulyCutOff/2 || saved == 0 || safe == 0 {
		t.Error("it claims so little that this shows nothing")
	}
}
