package gate_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
)

// heldFor returns how long a pod takes to start if kubelet tries again after this pause. It gives up after an hour.
func (b busy) heldFor(t *testing.T, pause time.Duration) time.Duration {
	began := time.Now()
	for time.Since(began) < time.Hour {
		if b.add(t).Action == gate.Start {
			break
		}
		time.Sleep(pause)
	}
	return time.Since(began)
}

func wantTenMinutes(t *testing.T, held time.Duration) {
	t.Helper()
	if held < 10*time.Minute || held > 11*time.Minute {
		t.Errorf("the pod was held for %s, want 10 minutes", held)
	}
}

func TestAHoldEndsAlthoughTheStateFolderIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // Reads that were given up on must end.
		n := busy{Node: hosttest.New(t), stateFolder: 4 * time.Second}
		startRKE2(n.Node)
		first := n.add(t).Cause.Seen
		if second := n.add(t).Cause.Seen; second != first {
			t.Errorf("the end of the hold has moved:\n%s\n%s", first, second)
		}
		wantTenMinutes(t, 40*time.Second+n.heldFor(t, 2*time.Second))
	})
}

func TestAHoldThatHasRunOutDoesNotComeBackWhenHNSIsSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := busy{Node: hosttest.New(t)}
		startRKE2(n.Node)
		n.Latency = 250 * time.Millisecond
		wantTenMinutes(t, n.heldFor(t, 2*time.Second))
		n.Latency = 25 * time.Second
		if o := n.add(t); o.Action != gate.Start {
			t.Errorf("got %v", o.Cause)
		}
	})
}

func TestAHoldForALossEndsAlthoughTheTriesAreFarApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := busy{Node: hosttest.New(t, hosttest.NoNetwork)}
		n.Latency = 250 * time.Millisecond
		const pause = 90 * time.Second
		// The loss is timed anew at the second try, and the last try comes some time after the hold's end.
		if held := n.heldFor(t, pause); held < 10*time.Minute || held > 11*time.Minute+2*pause {
			t.Errorf("the pod was held for %s", held)
		}
	})
}

func TestASlowStateFolderHoldsNoPodOnceTheCleanUpIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // Reads that were given up on must end.
		n := hosttest.New(t)
		startRKE2(n)
		busy{Node: n}.add(t)
		n.Write("agent/logs/calico-node.log", "a line")
		if o := (busy{Node: n, stateFolder: 4 * time.Second}).add(t); !o.Cause.Ready() {
			t.Errorf("got %v", o.Cause)
		}
	})
}

func TestALossIsToldWithTheTimeThatItHasLasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := busy{Node: hosttest.New(t)}
		n.WriteCalicoMarker()
		n.add(t)
		time.Sleep(time.Hour)
		n.Set(hosttest.NoNetwork, true)
		n.add(t)
		time.Sleep(15 * time.Second)
		if seen := n.add(t).Waived.Of("network").Seen; !strings.Contains(seen, "has lasted for 25s") {
			t.Errorf("got %q", seen)
		}
	})
}
