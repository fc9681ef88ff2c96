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
	for _, slow := range []busy{
		{processList: 1100 * time.Millisecond}, {stateFolder: 1100 * time.Millisecond}, {processList: time.Minute}, {stateFolder: time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(time.Hour) // for the reads to end
			slow.Node = hosttest.New(t)
			quick := busy{Node: slow.Node}
			startRKE2(slow.Node)
			for i, node := range []busy{quick, slow, slow, quick} {
				if o := node.add(t); o.Action != gate.GiveUp || o.Cause.Check != "boot" || slow.Read("state/boot-Calico.json") != "" {
					t.Errorf("%+v, try %d: %+v", slow, i, o.Decision)
				}
			}
			time.Sleep(10 * time.Minute)
			if o := slow.add(t); o.Action != gate.Start {
				t.Errorf("the hold has not ended: %+v", o.Decision)
			}
		})
	}
}

func TestALookWithoutEvidenceAcceptsNoNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour)
		n := hosttest.New(t)
		startRKE2(n)
		if o := (busy{Node: n, processList: time.Minute}).add(t); o.Action != gate.Start || o.Cause.Ready() || o.Waited < 20*time.Second {
			t.Errorf("%+v after %s", o.Decision, o.Waited)
		}
		if o := (busy{Node: n}).add(t); o.Action != gate.GiveUp || n.Read("state/boot-Calico.json") != "" {
			t.Errorf("the next pod: %+v", o.Decision)
		}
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
