package watcher

import (
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/containerd"
)

func TestItStaysWithinItsShareAndStillLooksEveryMinute(t *testing.T) {
	for _, hnsTime := range []time.Duration{0, 15, 105, 500, 30_000} {
		hnsTime *= time.Millisecond
		var p pace
		var total, longest time.Duration
		const looks = 1000
		for range looks {
			interval := p.after(hnsTime)
			total, longest = total+interval, max(longest, interval)
		}
		share := float64(looks*hnsTime) / float64(total)
		if share > 0.021 && longest < maxLookInterval || longest > 45*time.Second || p.after(0) != lookInterval {
			t.Errorf("%s a look: a share of %.3f, and up to %s between two", hnsTime, share, longest)
		}
	}
}

func TestTheProbeTakesOnlyAFreshBriefOfItsOwnFolder(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		dirs := containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}
		isFresh := func(program string, dirs containerd.Dirs) bool {
			_, ok := FreshBrief(t.Context(), n.Node, program, dirs)
			return ok
		}
		if !isFresh("flannel-win", dirs) || isFresh("calico-win", dirs) || isFresh("flannel-win", containerd.Dirs{Conf: "other", Bin: dirs.Bin}) {
			t.Error("it takes the wrong one")
		}
		n.Set(hosttest.NoRegistry, true) // the watcher runs, and its brief grows old
		if n.during(lookInterval + longestLook); isFresh("flannel-win", dirs) {
			t.Error("it takes a stale one")
		}
	})
}
