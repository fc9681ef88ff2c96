package survey

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// watched is a flannel node that is surveyed again and again, as by the watcher.
type watched struct {
	*hosttest.Node
	t        *testing.T
	surveyor Surveyor
}

func newWatched(t *testing.T, pods int) *watched {
	n := hosttest.New(t)
	n.Write("net.d/10.conf", n.Entry("flannel", ""))
	for i := range pods {
		n.Attach(fmt.Sprint("pod", i), fmt.Sprint("s", i), "")
		n.SetEndpoint(fmt.Sprint("s", i), true)
	}
	return &watched{Node: n, t: t, surveyor: Surveyor{Machine: n, Profile: profile.Flannel, Timeout: 4 * time.Second}}
}

// read is the next survey, 5 s after the last.
func (w *watched) read() Node {
	time.Sleep(5 * time.Second)
	return w.surveyor.Read(w.t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: w.Path("net.d"), Bin: w.Path("bin")}})
}

func TestWhatEachAPISaysOfAKnownEndpoint(t *testing.T) {
	for _, tc := range []struct {
		name           string
		faults         []hosttest.Fault
		isDeleted      bool
		wantV1, wantV2 Sighting
	}{
		{name: "it is there", wantV1: Found, wantV2: Found},
		{name: "it is deleted", isDeleted: true, wantV1: Absent, wantV2: Absent},
		{name: "v1 lacks it", faults: []hosttest.Fault{hosttest.V1Empty}, wantV2: Found},
		{name: "v1 fails", faults: []hosttest.Fault{hosttest.V1Fails}, wantV2: Found},
		{name: "it is deleted, and v1 fails", faults: []hosttest.Fault{hosttest.V1Fails}, isDeleted: true, wantV2: Absent},
		{name: "it is deleted, and v2 fails", faults: []hosttest.Fault{hosttest.V2Fails}, isDeleted: true, wantV2: Found},
		{name: "it is deleted, and HNS hangs", faults: []hosttest.Fault{hosttest.Hung}, isDeleted: true, wantV2: Found},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWatched(t, 1)
				w.read()
				w.SetEndpoint("s0", !tc.isDeleted)
				for _, f := range tc.faults {
					w.Set(f, true)
				}
				p := w.read().Pods.List[0]
				if p.V1 != tc.wantV1 || p.V2 != tc.wantV2 {
					t.Errorf("v1 says %q, and v2 %q", p.V1, p.V2)
				}
			})
		})
	}
}

func TestWhenEveryPodIsAskedAbout(t *testing.T) {
	for _, tc := range []struct {
		name            string
		event           func(*watched)
		soonest, latest time.Duration
	}{
		{"on schedule", func(*watched) {}, 20 * time.Second, 50 * time.Second},
		{"the network has changed", func(w *watched) { w.Set(hosttest.Replaced, true) }, 0, 10 * time.Second},
		{"HNS is back", func(w *watched) {
			w.Set(hosttest.Down, true)
			w.read()
			w.Set(hosttest.Down, false)
		}, 0, 15 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWatched(t, 20)
				w.Latency = 50 * time.Millisecond
				w.read()
				began := time.Now()
				w.SetEndpoint("s0", false)
				tc.event(w)
				for w.read().Pods.List[0].V1 != Absent && time.Since(began) < 2*time.Minute {
					continue
				}
				if took := time.Since(began); took < tc.soonest || took > tc.latest {
					t.Errorf("the loss was seen after %s, want %s to %s", took, tc.soonest, tc.latest)
				}
				if lists := w.Counts().Lists; lists != 1 {
					t.Errorf("it took %d lists, want 1", lists)
				}
			})
		})
	}
}

func TestAPodWhoseEndpointWasNeverSeenCostsOneList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatched(t, 2)
		w.SetEndpoint("s0", false)
		for range 70 {
			w.read()
		}
		if p := w.read().Pods.List[0]; p.V1 != Absent || p.V2 != Absent {
			t.Errorf("v1 says %q, and v2 %q", p.V1, p.V2)
		}
		if lists := w.Counts().Lists; lists != 1 {
			t.Errorf("it took %d lists, want 1", lists)
		}
	})
}
