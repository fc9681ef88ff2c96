package watcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// node has a watcher with repair running, in virtual time.
type node struct {
	*hosttest.Node
	mu          sync.Mutex
	lines       []string
	runtime     hosttest.Runtime
	stuck       atomic.Bool // it blocks one of the watcher's loops
	lacksCrictl atomic.Bool
	exit        shared[error] // of the latest watcher
	// restart ends the watcher, and starts another.
	restart func()
}

func (n *node) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, string(p))
	return len(p), nil
}

func (n *node) findCrictl(string, containerd.Runtime) (string, error) {
	if n.lacksCrictl.Load() {
		return "", errors.New("there is no crictl")
	}
	return "crictl", nil
}

// during lets time pass, and returns what the watcher printed meanwhile.
func (n *node) during(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.lines = nil }()
	return strings.Join(n.lines, "")
}

// watch runs test in a bubble. A stop removes the sandbox's record, and then does what stopped does.
func watch(t *testing.T, stopped func(n *node, sandbox string) error, test func(*testing.T, *node)) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{Node: hosttest.New(t)}
		n.Node.Write("net.d/10.conf", n.Entry("flannel", ""))
		n.set(`"repair": true, "repairSkip": ["keep", "app=db"]`)
		n.Node.Write("bin/win-overlay", "x")
		n.Node.Write("bin/host-local", "x")
		n.Program = n.runtime.Crictl
		n.runtime.TearDown = func(sandbox string) error {
			n.Remove("results/n-" + sandbox + "-eth0")
			return stopped(n, sandbox)
		}
		end := func() {}
		n.restart = func() {
			end()
			w := n.newWatcher(n.Node, install.NewProgram(strings.NewReader("x"), 1))
			ctx, cancel := context.WithCancel(t.Context())
			var wg sync.WaitGroup
			wg.Go(func() { n.exit.set(w.Run(ctx)) })
			end = func() {
				cancel()
				wg.Wait()
			}
		}
		n.restart()
		output := n.during(time.Second)
		if !strings.Contains(output, "Z the node is ready\n") {
			t.Fatal(output)
		}
		test(t, n)
		end()
		time.Sleep(time.Hour) // for a stop that is under way
	})
}

func wantOneLine(t *testing.T, output, want string) {
	t.Helper()
	if lines := strings.Count(output, "\n"); lines != 1 {
		t.Errorf("the watcher has printed %d lines: %s", lines, output)
	}
	if !strings.Contains(output, want) {
		t.Errorf("the watcher has not said %q: %s", want, output)
	}
}

func wantWithdrawn(t *testing.T, n *node, output string) {
	t.Helper()
	if n.Read("net.d/00-hnsgate.conflist") != "" {
		t.Fatalf("our config was not withdrawn: %s", output)
	}
	if !strings.Contains(output, "done: withdraw") {
		t.Fatalf("the withdrawal is not reported: %s", output)
	}
}

func TestItIsSilentAndCheapWhileNothingChanges(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		for _, tc := range []struct {
			fault hosttest.Fault
			want  string
		}{
			{hosttest.Unbound, "is not ready: management-ip: "},
			{hosttest.NoFile, "is not ready: subnet-file: "},
			{hosttest.Hung, "it is unknown whether the node is ready: hns: "},
		} {
			n.Set(tc.fault, true)
			output := n.during(10 * time.Second)
			wantOneLine(t, output, tc.want)
			before := n.Counts().Queries
			output = n.during(100 * time.Second)
			if output != "" {
				t.Errorf("%s: it says more: %s", tc.fault, output)
			}
			if queries := n.Counts().Queries - before; queries > 21 {
				t.Errorf("%s: it makes %d queries", tc.fault, queries)
			}
			n.Set(tc.fault, false)
			output = n.during(10 * time.Second)
			if !strings.HasSuffix(output, "the node is ready\n") {
				t.Errorf("%s: %s", tc.fault, output)
			}
		}
		if metrics := n.Read("metrics/hnsgate.prom"); !strings.Contains(metrics, `hnsgate_info{mode="enforce",version="v1\""} 1`) {
			t.Error(metrics)
		}
	})
}

func TestItWithdrawsAndInstallsAgainWithTheSameSettings(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		before := n.Read("net.d/00-hnsgate.conflist")
		n.Node.Write("net.d/05.conf", `{"name": "n", "type": "other"}`)
		output := n.during(2 * time.Second)
		wantWithdrawn(t, n, output)
		n.Remove("net.d/05.conf")
		n.during(2 * time.Second)
		if n.Read("net.d/00-hnsgate.conflist") != before {
			t.Errorf("got %s", n.Read("net.d/00-hnsgate.conflist"))
		}
	})
}

// countingLocks counts the tries to change something, each of which takes the lock.
type countingLocks struct {
	*hosttest.Node
	count atomic.Int32
}

func (m *countingLocks) Lock(ctx context.Context, name string, timeout time.Duration) (func(), bool) {
	if name == "install" {
		m.count.Add(1)
	}
	return m.Node.Lock(ctx, name, timeout)
}

type fullDisk struct{}

func (fullDisk) ReadAt([]byte, int64) (int, error) { return 0, errors.New("no space left on device") }

func TestAStepThatKeepsFailingBacksOffAndIsReportedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &node{Node: hosttest.New(t)}
		n.Node.Write("net.d/00-hnsgate.conflist", `{"name": "n", "plugins": [`+n.Entry("flannel-win", "")+`]}`)
		m := &countingLocks{Node: n.Node}
		w := n.newWatcher(m, install.NewProgram(fullDisk{}, 1))
		w.Stdout = io.Discard
		go func() { _ = w.Run(t.Context()) }()
		output := n.during(5 * time.Minute)
		wantOneLine(t, output, "no space left")
		if tries := m.count.Load(); tries < 5 || tries > 12 {
			t.Errorf("it has tried %d times", tries)
		}
	})
}

func TestAFindingIsReportedWhenItAppearsChangesAndEnds(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		for _, step := range []struct{ binary, content, want string }{
			{"host-local", "", "fail binaries: " + n.Path("bin/host-local") + " is empty"},
			{"host-local", "x", "ok binaries: the problem that was reported for this check is gone"},
		} {
			n.Node.Write("bin/"+step.binary, step.content)
			output := n.during(time.Minute)
			hasGauge := strings.Contains(n.Read("metrics/hnsgate.prom"), `hnsgate_finding{check="binaries",group="installation",status="fail"} 1`)
			wantOneLine(t, output, step.want)
			if hasGauge != (step.content == "") {
				t.Errorf("after %q the finding has a gauge: %t", step.want, hasGauge)
			}
		}
		log := n.Read("log")
		if !strings.Contains(log, `"group":"state","status":"ok"`) {
			t.Errorf("the log lacks the node's state: %s", log)
		}
		if strings.Count(log, `"check":"binaries"`) != 2 {
			t.Errorf("the log does not have the finding twice: %s", log)
		}
	})
}

func TestOnlyAStuckWatcherExits(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		for _, fault := range []hosttest.Fault{hosttest.NoNetwork, hosttest.Hung} {
			n.Set(fault, true)
			n.during(5 * time.Minute)
			if n.exit.get() != nil {
				t.Errorf("%s: %v", fault, n.exit.get())
			}
		}
		n.stuck.Store(true)
		defer n.stuck.Store(false)
		said := n.during(3 * time.Minute)
		if n.exit.get() == nil {
			t.Errorf("the stuck watcher has not exited: %s", said)
		}
		if !strings.Contains(said, "the watcher exits") {
			t.Errorf("it does not say that it exits: %s", said)
		}
	})
}

func TestAWatcherWithTooManyCallsThatNeverReturnExits(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		for i := range maxAbandoned {
			if n.exit.get() != nil {
				t.Fatalf("it has exited after %d", i)
			}
			_, _ = answer.Within(t.Context(), time.Second, func() (bool, error) { time.Sleep(10 * time.Minute); return false, nil })
		}
		if said := n.during(2 * time.Second); n.exit.get() == nil {
			t.Error(said)
		}
	})
}

func TestOurConfigOutlivesItsSourceByAMinute(t *testing.T) {
	const source, ours = "net.d/10.conf", "net.d/00-hnsgate.conflist"
	for _, tc := range []struct {
		name  string
		spoil func(*node)
	}{
		{"it is deleted", func(n *node) { n.Remove(source) }},
		{"a NAT config is next", func(n *node) { n.Node.Write("net.d/99-nat.conf", `{"name": "nat", "type": "nat"}`); n.Remove(source) }},
		{"it is broken", func(n *node) { n.Node.Write(source, "{") }},
		{"an installer keeps dying half-way", func(n *node) {
			for i := range 3 {
				// Between two of the watcher's ticks, which would see the file before it has its virtual time.
				time.AfterFunc(time.Duration(i)*25*time.Second+time.Second/2, func() { n.Node.Write(source, "{") })
			}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			watch(t, nil, func(t *testing.T, n *node) {
				config, whole := n.Read(ours), n.Read(source)
				tc.spoil(n)
				n.during(55 * time.Second)
				if n.Read(ours) != config {
					t.Fatal("it was withdrawn too early")
				}
				said := n.during(10 * time.Second)
				wantWithdrawn(t, n, said)
				n.restart()
				n.Node.Write(source, whole)
				n.during(2 * time.Second)
				if n.Read(ours) != config {
					t.Errorf("it came back as %s", n.Read(ours))
				}
			})
		})
	}
}

func TestWithoutCrictlTheRepairFindingFailsUntilItIsInstalled(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.lacksCrictl.Store(true)
		n.during(15 * time.Second)
		if !strings.HasPrefix(n.brief(t), "repair: no pod can be repaired: there is no crictl") {
			t.Fatalf("without crictl the probe says %s", n.brief(t))
		}
		if !n.hasMetric("hnsgate_repair_halted 0") {
			t.Fatal("repair counts as halted")
		}
		n.lacksCrictl.Store(false)
		n.run("web", false, nil)
		n.during(time.Minute)
		if n.brief(t) != "ready" {
			t.Errorf("with crictl the probe says %s", n.brief(t))
		}
		if len(n.stopped()) != 1 {
			t.Errorf("%v were stopped", n.stopped())
		}
	})
}

func TestWhenAMissingAgentFailsTheProbe(t *testing.T) {
	for _, tc := range []struct {
		name           string
		exits          int
		upFor, downFor time.Duration
		wantFailure    string
	}{
		{"a restart of a few seconds", 1, time.Minute, 7 * time.Second, ""},
		{"it stays away", 1, 0, 30 * time.Second, "agent: flanneld is not running"},
		{"a crash loop", 4, 8 * time.Second, 5 * time.Second, "agent: flanneld keeps restarting"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			watch(t, nil, func(t *testing.T, n *node) {
				var failure, log string
				probeFor := func(span time.Duration) {
					for range span / time.Second {
						n.during(time.Second)
						if brief := n.brief(t); brief != "ready" {
							failure, _, _ = strings.Cut(brief, ",")
						}
					}
				}
				proxy := process.Process{Name: "kube-proxy"}
				for pid := range tc.exits {
					n.SetRunning(proxy)
					log += fmt.Sprintf("E%s %d main.go:1] no lease\n", time.Now().Format("0102 15:04:05.000000"), pid+100)
					n.Node.Write("agent/logs/flanneld.log", log)
					probeFor(tc.downFor)
					n.SetRunning(proxy, process.Process{Name: "flanneld", PID: pid + 1})
					probeFor(tc.upFor)
				}
				n.during(3 * time.Minute)
				if failure != tc.wantFailure {
					t.Errorf("the probe said %q, want %q", failure, tc.wantFailure)
				}
				if n.brief(t) != "ready" {
					t.Errorf("at the end the probe says %q", n.brief(t))
				}
			})
		})
	}
}

func TestDNSFailsOnTwoMissesAndClearsAtOnce(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		n.run("web", true, nil)
		resolver := `{"capabilityArgs": {"dns": {"Servers": ["10.43.0.10"], "Searches": ["ns.svc.c", "svc.c", "c"]}},`
		n.Node.Write("results/n-web-eth0", strings.Replace(n.Read("results/n-web-eth0"), "{", resolver, 1))
		for range 4 { // one of these meets a question of the watcher's
			n.Set(hosttest.NoDNS, true)
			n.during(12 * time.Second)
			during := n.brief(t)
			n.Set(hosttest.NoDNS, false)
			said := n.during(7 * time.Second)
			if during != "ready" {
				t.Fatalf("during a short gap the probe says %s", during)
			}
			if said != "" {
				t.Fatalf("after a short gap the watcher says %s", said)
			}
		}
		n.Set(hosttest.NoDNS, true)
		n.during(35 * time.Second)
		if !strings.HasPrefix(n.brief(t), "dns: ") {
			t.Errorf("after 35 s the probe says %s", n.brief(t))
		}
		n.Set(hosttest.NoDNS, false)
		n.during(lookInterval)
		if n.brief(t) != "ready" {
			t.Errorf("one look after its return the probe says %s", n.brief(t))
		}
	})
}

func TestEachThingIsReportedOnce(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		n.run("lost", false, func(s *hosttest.Sandbox) { s.Labels = map[string]string{"keep": ""} })
		n.during(time.Minute)
		n.run("another", true, nil)
		said := n.during(time.Minute)
		if said != "" {
			t.Errorf("when another pod starts: %s", said)
		}

		for range 10 {
			log := eventlog.New(n.Path("log"), eventlog.Caller{Verb: "ADD", Pod: "ns/web"})
			log.Add(eventlog.Waiting, hnsready.Verdict{Check: "network", Seen: "it is missing"}, 0)
			log.Add(eventlog.TimedOut, hnsready.Verdict{Check: "network", Seen: "it is missing"}, 20*time.Second)
			log.Close()
			said += n.during(22 * time.Second)
		}
		if strings.Count(said, "\n") != 1 {
			t.Errorf("for ten tries of one pod it says: %s", said)
		}
		if !n.hasMetric(`hnsgate_waits_total{outcome="timed_out"} 10`) {
			t.Errorf("the ten tries are not counted: %s", n.Read("metrics/hnsgate.prom"))
		}
	})
}

func TestALateWatcherExportsTheBootsFigures(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		log := eventlog.New(n.Path("log"), eventlog.Caller{})
		log.AddEvent(eventlog.Event{Msg: eventlog.TimedOut, Caller: eventlog.Caller{Pod: "ns/web", Boot: n.Clock().BootedThen}, Check: "boot", Network: "old", WaitedMs: 500})
		log.Close()
		n.restart()
		n.during(time.Minute)
		for _, metric := range []string{`hnsgate_boot_pods{outcome="saved"} 1`, "hnsgate_boot_held_seconds 0.5"} {
			if !n.hasMetric(metric) {
				t.Errorf("the metrics lack %s: %s", metric, n.Read("metrics/hnsgate.prom"))
			}
		}
	})
}

// set writes the settings, with these members.
func (n *node) set(members string) {
	n.Node.Write("settings/settings.json", fmt.Sprintf(`{"format": 1, "mode": "enforce", "metricsFile": %q, "readiness": {"logFile": %q}, %s}`,
		n.Path("metrics/hnsgate.prom"), n.Path("log"), members))
}

func (n *node) newWatcher(m survey.Machine, self *install.Program) *Watcher {
	detect := func(containerd.Dirs) containerd.Runtime {
		for n.stuck.Load() {
			time.Sleep(time.Second)
		}
		return containerd.Runtime{Dirs: containerd.Dirs{Conf: n.Path("net.d"), Bin: n.Path("bin")}, MaxConfigs: 1}
	}
	return &Watcher{
		Machine: m, FindCrictl: n.findCrictl, State: survey.Watcher{Version: "v1\"\n"}, Stdout: n, Stderr: n,
		Installer: &install.Installer{Machine: m, Profile: profile.Flannel, Self: self, Detect: detect},
	}
}

func TestEverySettingTakesEffectAtOnce(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.set(fmt.Sprintf(`"mode": "observe", "repair": false, "metricsFile": %q, "hostIP": "198.51.100.7"`, n.Path("other/h.prom")))
		n.run("web", false, nil)
		said := n.during(time.Minute)
		if n.stopped() != nil {
			t.Fatalf("%v were stopped while repair was off: %s", n.stopped(), said)
		}
		if n.Read("metrics/hnsgate.prom") != "" {
			t.Error("the old metrics file is still there")
		}
		if metrics := n.Read("other/h.prom"); !strings.Contains(metrics, `mode="observe"`) {
			t.Errorf("the new metrics file lacks the mode: %s", metrics)
		}
		if !strings.Contains(said, "warn host-ip") {
			t.Errorf("the new host IP is not checked: %s", said)
		}
		n.set(`"repair": true`)
		if said := n.during(30 * time.Second); len(n.stopped()) != 1 {
			t.Error(said)
		}
	})
}

func TestRepairThatIsTurnedOffDuringAPodsGraceSavesItsSandbox(t *testing.T) {
	watch(t, replaced, func(t *testing.T, n *node) {
		n.run("web", false, func(s *hosttest.Sandbox) { s.Grace = 30 * time.Second })
		n.during(30 * time.Second)
		n.set(`"repair": false`)
		said := n.during(time.Minute)
		if len(n.runtime.Stops("stop")) != 1 {
			t.Errorf("the container was not stopped just once: %s", said)
		}
		if n.stopped() != nil {
			t.Errorf("the sandbox was stopped: %s", said)
		}
	})
}

func TestWithoutItsSettingsFileItGoesOnButStopsNoPod(t *testing.T) {
	for _, tc := range []struct {
		name      string
		spoil     func(*node)
		wantProbe string
	}{
		{"broken", func(n *node) { n.set(`"mode": "observe", "repair": true, "oops": 1`) }, "settings.json: line 1: "},
		{"deleted", func(n *node) { n.Remove("settings/settings.json") }, "settings.json has been deleted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			watch(t, replaced, func(t *testing.T, n *node) {
				config := n.Read("net.d/00-hnsgate.conflist")
				tc.spoil(n)
				n.restart()
				n.Remove("net.d/00-hnsgate.conflist")
				n.run("web", false, nil)
				said := n.during(2 * time.Minute)
				if n.stopped() != nil {
					t.Errorf("%v were stopped: %s", n.stopped(), said)
				}
				if got := n.Read("net.d/00-hnsgate.conflist"); got != config {
					t.Errorf("our config came back as %q: %s", got, said)
				}
				if brief := n.brief(t); !strings.HasPrefix(brief, "settings: ") || !strings.Contains(brief, tc.wantProbe) {
					t.Errorf("the probe says %s", brief)
				}
			})
		})
	}
}

func TestFollowPrintsThisBootsLogAndGoesOn(t *testing.T) {
	watch(t, nil, func(t *testing.T, n *node) {
		time.Sleep(time.Minute)
		n.Reboot()
		n.Set(hosttest.Unbound, true)
		n.during(time.Minute)
		follower := new(node)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go Follow(ctx, n.Node, func() string { return n.Path("log") }, follower)
		backlog := follower.during(time.Second)
		n.Set(hosttest.Unbound, false)
		later := follower.during(time.Minute)
		if !strings.Contains(backlog, "is not ready") {
			t.Errorf("the backlog lacks this boot's line: %s", backlog)
		}
		if strings.Contains(backlog, "the node is ready") {
			t.Errorf("the backlog has the last boot's line: %s", backlog)
		}
		if !strings.HasSuffix(later, "the node is ready\n") {
			t.Errorf("later it prints %s", later)
		}
	})
}
