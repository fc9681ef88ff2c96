package watcher

import (
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
)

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
		n.during(lookInterval + longestLook)
		if isFresh("flannel-win", dirs) {
			t.Error("it takes a stale one")
		}
	})
}

func TestItLooksLessOftenWhileHNSIsSlow(t *testing.T) {
	for _, tc := range []struct {
		name             string
		latency          time.Duration
		queriesInAMinute int
	}{
		{"a quick HNS", 10 * time.Millisecond, 12},
		{"100 ms a call", 100 * time.Millisecond, 6},
		{"1 s a call", time.Second, 4},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := int(time.Minute / intervalAfter(tc.latency)); got != tc.queriesInAMinute {
				t.Errorf("%d looks a minute, want %d", got, tc.queriesInAMinute)
			}
		})
	}
}
