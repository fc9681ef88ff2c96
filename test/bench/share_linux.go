package main

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/node"
)

// shareOfWaiters measures how much of a serial HNS's time goes to pods that are held.
func shareOfWaiters(build.T) {
	shareAfterAStall("arriving at once", 0)
	shareAfterAStall("arriving one by one", 700*time.Millisecond)

	const perCall = 100 * time.Millisecond
	for _, setting := range []struct {
		name     string
		podEvery time.Duration
		wasReady bool // A pod has started earlier in this boot.
	}{
		{name: "arriving at once"},
		{name: "two arriving each second", podEvery: 500 * time.Millisecond},
		{name: "at once, after the network was ready", wasReady: true},
	} {
		for _, fault := range []string{"no network", "no management IP"} {
			t := new(build.Script)
			s := node.Deploy(t, node.RKE2Flannel)
			s.Wrap("")
			s.WriteFile()
			if setting.wasReady {
				s.AddNetwork(node.IP)
				addAtOnce(t, s, 1)
				s.HNS.DeleteNetworks(hnssim.All)
			}
			if fault == "no management IP" {
				s.AddNetwork("")
			}
			s.HNS.Slow(perCall)
			stop := holdPods(t, s, 60, setting.podEvery)
			share := shareDuring(s, 66*time.Second, perCall)
			stop()
			report("HNS share of 60 waiters: "+fault, "%", share, 35, "%s", setting.name)
		}
	}
}

// shareAfterAStall compares the share 20 s after HNS has stalled for 5 s with the share before that.
func shareAfterAStall(arrival string, podEvery time.Duration) {
	const (
		perCall = 250 * time.Millisecond
		// round is a pod's timeout and kubelet's pause.
		round = 22 * time.Second
	)
	t := new(build.Script)
	s := node.Deploy(t, node.RKE2Flannel)
	s.Wrap("")
	s.WriteFile()
	s.AddNetwork("")
	stall := s.HNS.Slow(perCall)
	stop := holdPods(t, s, 30, podEvery)
	time.Sleep(8 * time.Second)
	before := shareDuring(s, round, perCall)
	stall(5 * time.Second)
	time.Sleep(20 * time.Second)
	after := shareDuring(s, round, perCall)
	stop()
	report("Rise of the HNS share of 30 waiters after a stall", " pt", max(after-before, 0), 10,
		"%.0f%% before and %.0f%% after, %s", before, after, arrival)
}

// holdPods starts pods, and tries each again 2 s after a timeout, as kubelet does. stop also closes the node.
func holdPods(t *build.Script, s node.Site, count int, podEvery time.Duration) (stop func()) {
	var isOver atomic.Bool
	var pods sync.WaitGroup
	for i := range count {
		pods.Go(func() {
			time.Sleep(time.Duration(i) * podEvery)
			for !isOver.Load() {
				result := <-s.Add(fmt.Sprint("waiter", i))
				if !strings.Contains(result.Err, "not ready") {
					return
				}
				time.Sleep(2 * time.Second)
			}
		})
	}
	return func() {
		isOver.Store(true)
		t.Close()
		pods.Wait()
	}
}

// shareDuring waits for a span, and returns the percentage of it in which HNS was answering calls.
func shareDuring(s node.Site, span, perCall time.Duration) float64 {
	calls := len(s.HNS.CallsDuring(span))
	return 100 * float64(calls) * perCall.Seconds() / span.Seconds()
}
