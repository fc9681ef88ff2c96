package watcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/process"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// node has a watcher with repair running, in virtual time.
type node struct {
	*hosttest.Node
	mu      sync.Mutex
	lines   []string
	stopped []time.Time
}

func (n *node) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, string(p))
	return len(p), nil
}

// stops returns when crictl was run.
func (n *node) stops() []time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.stopped)
}

// during lets time pass, and returns what the watcher told meanwhile.
func (n *node) during(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.lines = nil }()
	return strings.Join(n.lines, "")
}

// watch runs test in a bubble. crictl removes a sandbox's record, and then calls stopped.
func watch(t *testing.T, stopped func(*node), test func(*testing.T, *node)) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{Node: hosttest.New(t)}
		n.Node.Write("net.d/10.conf", n.Entry("flannel", ""))
		n.Node.Write("net.d/00-hnsgate.conflist", `{"name": "n", "plugins": [`+n.Entry("flannel-win", "")+`]}`)
		n.Program = func(c process.Command) (process.Output, error) {
			n.mu.Lock()
			n.stopped = append(n.stopped, time.Now())
			n.mu.Unlock()
			n.Remove("results/n-" + c.Args[len(c.Args)-1] + "-eth0")
			stopped(n)
			return process.Output{}, nil
		}
		w := &Watcher{
			Machine: n.Node, Crictl: "crictl", Version: "v1\"\n", MetricsFile: n.Path("metrics/hnsgate.prom"), Stdout: n, Stderr: n,
			Installer: &install.Installer{Profile: profile.Flannel, Options: &install.Options{}, Self: install.NewProgram(strings.NewReader("x"), 1)},
			Detect: func() containerd.Runtime {
				return containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}, MaxConfigs: 1}
			},
		}
		go w.Run(t.Context())
		if told := n.during(time.Second); !strings.Contains(told, "Z the node is ready\n") {
			t.Fatal(told)
		}
		test(t, n)
	})
}

func TestItIsSilentAndCheapWhileNothingChanges(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		for fault, want := range map[hosttest.Fault]string{
			hosttest.Unbound: "is not ready: management-ip: ", hosttest.NoFile: "is not ready: subnet-file: ", hosttest.Hung: "cannot tell whether the node is ready: hns: ",
		} {
			n.Set(fault, true)
			if told := n.during(10 * time.Second); strings.Count(told, "\n") != 1 || !strings.Contains(told, want) {
				t.Errorf("%s: %s", fault, told)
			}
			before := n.Counts().Queries
			if told := n.during(100 * time.Second); told != "" || n.Counts().Queries-before > 21 {
				t.Errorf("%s: %d queries, and %s", fault, n.Counts().Queries-before, told)
			}
			n.Set(fault, false)
			if told := n.during(10 * time.Second); !strings.HasSuffix(told, "the node is ready\n") {
				t.Errorf("%s: %s", fault, told)
			}
		}
		if metrics := n.Read("metrics/hnsgate.prom"); !strings.Contains(metrics, `hnsgate_info{version="v1\"\n",mode="enforce"} 1`) {
			t.Error(metrics)
		}
	})
}

func TestRepairWaitsForAReadyNodeAndASecondLook(t *testing.T) {
	for offset := time.Duration(0); offset < 3*lookInterval; offset += 1300 * time.Millisecond {
		watch(t, func(*node) {}, func(t *testing.T, n *node) {
			n.during(offset)
			n.Attach("deleted", "s0", "")
			n.during(confirmAfter - time.Millisecond)
			n.Remove("results/n-s0-eth0")

			n.Attach("web", "s1", "")
			if told := n.during(45 * time.Second); len(n.stops()) != 1 || !strings.Contains(told, "repaired ns/web (10.42.2.2): its HNS endpoint is gone") {
				t.Fatalf("%d stops: %s", len(n.stops()), told)
			}
			for _, fault := range []hosttest.Fault{hosttest.NoAddress, hosttest.Down} {
				before := len(n.stops())
				n.Set(fault, true)
				n.Attach(string(fault), "s2", "")
				n.during(time.Minute)
				n.Set(fault, false)
				if held := len(n.stops()); n.during(45*time.Second) == "" || held != before || len(n.stops()) != before+1 {
					t.Errorf("%s: %d stops before, %d while it lasted and %d after", fault, before, held, len(n.stops()))
				}
			}
		})
	}
}

func TestAPodThatKeepsLosingItsNetworkIsRetriedWithAGrowingPause(t *testing.T) {
	sandboxes := 0
	attach := func(n *node) { sandboxes++; n.Attach("web", fmt.Sprint("s", sandboxes), "") }
	watch(t, attach, func(t *testing.T, n *node) {
		attach(n)
		n.during(10 * time.Minute)
		for i := range len(n.stops()) - 1 {
			if pause := n.stops()[i+1].Sub(n.stops()[i]); pause < firstRepairPause<<i {
				t.Errorf("pause %d is %s", i+1, pause)
			}
		}
		if len(n.stops()) != 5 {
			t.Errorf("%d stops", len(n.stops()))
		}
	})
}

func TestItWithdrawsAndInstallsAgainWithTheSameSettings(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		before := n.Read("net.d/00-hnsgate.conflist")
		n.Node.Write("net.d/05.conf", `{"name": "n", "type": "other"}`)
		if told := n.during(2 * time.Second); !strings.Contains(told, "done: withdraw") || n.Read("net.d/00-hnsgate.conflist") != "" {
			t.Fatal(told)
		}
		n.Remove("net.d/05.conf")
		if n.during(2 * time.Second); n.Read("net.d/00-hnsgate.conflist") != before {
			t.Errorf("got %s", n.Read("net.d/00-hnsgate.conflist"))
		}
	})
}

// countingLocks counts the tries to change something, each of which takes the lock.
type countingLocks struct {
	*hosttest.Node
	count atomic.Int32
}

func (m *countingLocks) Lock(ctx context.Context, name string, patience time.Duration) (func(), bool) {
	m.count.Add(1)
	return m.Node.Lock(ctx, name, patience)
}

type fullDisk struct{}

func (fullDisk) ReadAt([]byte, int64) (int, error) { return 0, errors.New("no space left on device") }

func TestAStepThatKeepsFailingBacksOffAndIsToldOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{Node: hosttest.New(t)}
		n.Node.Write("net.d/00-hnsgate.conflist", `{"name": "n", "plugins": [`+n.Entry("flannel-win", "")+`]}`)
		m := &countingLocks{Node: n.Node}
		go (&Watcher{
			Machine: m, Stdout: io.Discard, Stderr: n,
			Installer: &install.Installer{Profile: profile.Flannel, Options: &install.Options{}, Self: install.NewProgram(fullDisk{}, 1)},
			Detect: func() containerd.Runtime {
				return containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}, MaxConfigs: 1}
			},
		}).Run(t.Context())
		if told := n.during(5 * time.Minute); strings.Count(told, "\n") != 1 || !strings.Contains(told, "no space left") || m.count.Load() > 12 || m.count.Load() < 5 {
			t.Errorf("%d tries: %s", m.count.Load(), told)
		}
	})
}
