package replay

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/hnssim"
	"github.com/hnsgate/hnsgate/test/isolate"
	"github.com/hnsgate/hnsgate/test/node"
)

// TestMain keeps the many short-lived nodes in memory.
func TestMain(m *testing.M) {
	isolate.Enter()
	if err := os.Setenv("TMPDIR", "/dev/shm"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// described is the node except for HNS. It is one level down, so that the client's methods take the place of its own.
type described struct{ *hosttest.Node }

// virtual is a node in virtual time. hnsgate's own installer, verbs and watcher run on it;
// HNS, the runtime and the real plugins are models.
type virtual struct {
	*world
	hns.Client
	described
	t       *testing.T
	profile profile.Profile
	cri     hosttest.Runtime
	earlier atomic.Pointer[hnssim.Sim] // what a late source shows
	lie     atomic.Pointer[lie]

	guard     sync.Mutex // guards what follows
	perCall   time.Duration
	busyUntil time.Time
	sandboxes map[string]*sandbox
}

func newVirtual(t *testing.T, s script) *virtual {
	v := &virtual{described: described{hosttest.New(t, hosttest.NoFile)}, t: t, profile: profile.Calico, sandboxes: map[string]*sandbox{}}
	v.Client = hns.Client{API: modelAPI{v}, Cache: v.Node}
	v.cri.TearDown, v.cri.IsEmpty = v.stopSandbox, func() bool { return v.lies(emptyRuntime) }
	v.world = newWorld(s, new(hnssim.Sim), agentFiles{v.Node}, 1)
	v.perCall = 10 * time.Millisecond
	if s.busyHNS {
		v.perCall = 100 * time.Millisecond
	}
	if s.kind == flannel {
		v.profile = profile.Flannel
	}
	v.Write("net.d/10.conflist", v.source(""))
	return v
}

// source returns the distribution's config, with more entries.
func (v *virtual) source(more string) string {
	mode, delegate := "vxlan", "win-overlay"
	if v.l2bridge {
		mode, delegate = "", "win-bridge"
	}
	return fmt.Sprintf(`{"name": %q, "cniVersion": "1.0.0", "plugins": [{"type": %q, "mode": %q, "delegate": {"type": %q}, "subnetFile": %[5]q, "nodename_file": %[5]q}%s]}`,
		v.network, v.profile.Plugins[0], mode, delegate, v.Path("subnet.env"), more)
}

func (v *virtual) runtime() containerd.Runtime {
	return containerd.Runtime{Dirs: containerd.Dirs{Conf: v.Path("net.d"), Bin: v.Path("bin")}, MaxConfigs: 1}
}

func (v *virtual) installer() *install.Installer {
	const program = "hnsgate"
	detect := func(containerd.Dirs) containerd.Runtime { return v.runtime() }
	return &install.Installer{Machine: v, Profile: v.profile, Detect: detect, Self: install.NewProgram(strings.NewReader(program), int64(len(program)))}
}

// install writes the settings, and does the first round.
func (v *virtual) install(s install.Settings, hasLog bool) {
	if s.Readiness = []byte(`{"logFile": ""}`); hasLog {
		s.Readiness = fmt.Appendf(nil, `{"logFile": %q}`, v.DefaultLog())
	}
	in := v.installer()
	s = s.With(nil)
	change := in.PlanChange(s)
	in.Use(s)
	for _, plan := range []install.Plan{change, in.Plan()} {
		build.Must(v.t, cmp.Or(plan.Problem, plan.Apply(func(install.Step) {})))
	}
}

// watch runs the watcher until stop is called.
func (v *virtual) watch() (stop func()) {
	ctx, cancel := context.WithCancel(context.WithValue(v.t.Context(), inFlightUntil{}, new(atomic.Int64)))
	var wg sync.WaitGroup
	wg.Go(func() {
		findCrictl := func(string, containerd.Runtime) (string, error) { return "crictl", nil }
		if err := (&watcher.Watcher{Machine: v, Installer: v.installer(), State: survey.Watcher{IsService: true}, FindCrictl: findCrictl, Stdout: io.Discard, Stderr: io.Discard}).Run(ctx); err != nil {
			v.t.Error(err)
		}
	})
	return func() { cancel(); wg.Wait() }
}

type agentFiles struct{ n *hosttest.Node }

func (agentFiles) setAddress(addressState)    {} // the world's record is the adapter
func (f agentFiles) writeFile(content string) { f.n.Write("subnet.env", content) }

func (f agentFiles) writeMarker(of kind) {
	if of == calicoRKE2 {
		f.n.Write("agent/lastBootTime.txt", "a date")
	} else {
		f.n.WriteCalicoMarker()
	}
}

func (f agentFiles) writeStartUpLog() { f.n.Write("agent/logs/calico-node.log", "a line") }

// start ends an earlier process of that name.
func (f agentFiles) start(program string, args ...string) {
	running, _ := f.n.Processes("flanneld", "calico-node", "kube-proxy", "rke2")
	running = slices.DeleteFunc(running, func(p process.Process) bool { return p.Name == program })
	f.n.SetRunning(append(running, process.Process{Name: program, Args: append([]string{program}, args...), Started: time.Now()})...)
}

// inFlightUntil is the key of a time in a long-running process's context. Such a
// process makes no call while one that it has given up on is still unanswered.
type inFlightUntil struct{}

// calls makes so many calls to an HNS that answers one at a time. One that is given up on still takes its time.
func (v *virtual) calls(ctx context.Context, count int) error {
	for range count {
		if v.now().down {
			return hns.ErrDown
		}
		own, _ := ctx.Value(inFlightUntil{}).(*atomic.Int64)
		own = cmp.Or(own, new(atomic.Int64))
		if err := sleepUntil(ctx, time.Unix(0, own.Load())); err != nil {
			return err
		}
		v.guard.Lock()
		v.busyUntil = time.Now().Add(max(time.Until(v.busyUntil), 0) + v.perCall)
		own.Store(v.busyUntil.UnixNano())
		v.guard.Unlock()
		if err := sleepUntil(ctx, time.Unix(0, own.Load())); err != nil {
			return err
		}
	}
	return nil
}

func sleepUntil(ctx context.Context, t time.Time) error {
	if time.Until(t) > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(t)):
		}
	}
	return ctx.Err()
}

func (v *virtual) Adapters(context.Context) ([]hnsready.Adapter, error) {
	ip := netip.MustParseAddr(node.IP)
	addrs := map[addressState][]hnsready.Address{usable: {{IP: ip}}, tentative: {{IP: ip, Flaw: "tentative"}}}
	return []hnsready.Adapter{{Name: "Ethernet", Up: true, Addrs: addrs[v.now().address]}}, nil
}

// Lock gives what was written under it the time of the node's clock, which here is not the file system's.
func (v *virtual) Lock(ctx context.Context, name string, timeout time.Duration) (func(), bool) {
	unlock, ok := v.Node.Lock(ctx, name, timeout)
	return func() {
		paths, _ := confdir.List(v.Path("net.d"))
		for _, path := range append(paths, v.Path("net.d")) {
			if info, err := os.Stat(path); err == nil && info.ModTime().After(time.Now()) {
				_ = os.Chtimes(path, time.Now(), time.Now()) // it may just have been removed
			}
		}
		unlock()
	}, ok
}
