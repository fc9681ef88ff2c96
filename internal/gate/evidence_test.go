package gate_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// busy is a node on which one kind of read takes a time.
type busy struct {
	*hosttest.Node
	processList, stateFolder time.Duration
}

func (b busy) Processes(names ...string) ([]process.Process, error) {
	time.Sleep(b.processList)
	return b.Node.Processes(names...)
}

func (b busy) StateDir() string {
	time.Sleep(b.stateFolder)
	return b.Node.StateDir()
}

// add waits as a Calico pod's ADD does.
func (b busy) add(t *testing.T) gate.Outcome {
	s := gate.Subject{Machine: b, Needs: subject(t, b.Node, profile.Calico, "").Needs()}
	return gate.Waiter{Began: time.Now(), Timeout: 20 * time.Second, Shares: true, Look: func(ctx context.Context, limits gate.Limits) gate.Look {
		look := s.Look(ctx, limits)
		gate.Record(ctx, b, look)
		return look
	}}.Wait(t.Context())
}

func startRKE2(n *hosttest.Node) {
	n.Write("agent/lastBootTime.txt", "a date")
	n.SetRunning(process.Process{Name: "rke2", Args: []string{"rke2", "agent"}, Started: time.Now()})
	time.Sleep(time.Second)
}

func TestASlowReadLetsNoPodOntoALeftover(t *testing.T) {
	for name, slow := range map[string]busy{
		"a slow process list": {processList: 1100 * time.Millisecond},
		"a slow state folder": {stateFolder: 1100 * time.Millisecond},
		"a hung process list": {processList: time.Minute},
		"a hung state folder": {stateFolder: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Hour) // Reads that were given up on must end.
				slow.Node = hosttest.New(t)
				quick := busy{Node: slow.Node}
				startRKE2(slow.Node)
				for i, node := range []busy{quick, slow, slow, quick} {
					if got := summary(node.add(t).Decision); got != "give up boot" {
						t.Errorf("try %d: got %s", i, got)
					}
					wantNoStateFile(t, slow.Node)
				}
				time.Sleep(10 * time.Minute)
				if o := slow.add(t); o.Action != gate.Start {
					t.Errorf("the hold has not ended: %v", o.Cause)
				}
			})
		})
	}
}

func wantNoStateFile(t *testing.T, n *hosttest.Node) {
	t.Helper()
	if text := n.Read("state/boot-Calico.json"); text != "" {
		t.Errorf("the state file has %s", text)
	}
}

func TestALookWithoutEvidenceAcceptsNoNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour) // Reads that were given up on must end.
		n := hosttest.New(t)
		startRKE2(n)
		first := busy{Node: n, processList: time.Minute}.add(t)
		if got := summary(first.Decision); got != "start boot" {
			t.Errorf("the first pod: got %s", got)
		}
		if first.Waited < 20*time.Second {
			t.Errorf("the first pod waited for only %s", first.Waited)
		}
		if next := (busy{Node: n}).add(t); next.Action != gate.GiveUp {
			t.Errorf("the next pod: got %s", summary(next.Decision))
		}
		wantNoStateFile(t, n)
	})
}

func TestTheStartUpGetsItsTimeFromItsFirstSign(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t, hosttest.NoNetwork)
		startRKE2(n)
		began := time.Now()
		for range 3 {
			for i := range 20 {
				time.AfterFunc(time.Duration(i)*time.Second, func() { n.Write("agent/logs/calico-node.log", "trying again") })
			}
			if (busy{Node: n}).add(t).Action == gate.Start {
				break
			}
		}
		if held := time.Since(began); held.Round(time.Second) != 45*time.Second {
			t.Errorf("held for %s", held)
		}
		time.Sleep(time.Minute)
	})
}
