// Package watcher is the long-running loop: it reconciles the installation, reports what
// happens on the node, and on request restarts pods that are cut off.
package watcher

import (
	"cmp"
	"context"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher/repair"
)

// Machine is the node that is watched.
type Machine = survey.Machine

// Watcher says what to watch over.
type Watcher struct {
	Machine   Machine
	Installer *install.Installer
	// Detect is called again now and then: the runtime may be set up later, or move.
	Detect func() containerd.Runtime
	// State says who the watcher is. Run fills in the rest.
	State  survey.Watcher
	HostIP netip.Addr // kubelet's address for this node, if it is known
	// FindCrictl is called at each look, as crictl may be installed later, or move. Repair needs it.
	FindCrictl  func(containerd.Runtime) (path string, err error)
	Repair      bool
	RepairSkip  []string
	MetricsFile string
	// Stdout and Stderr get one line for each event and each problem. So does the log.
	Stdout, Stderr io.Writer

	// These are what its loops share.
	runtime    shared[containerd.Runtime]
	logFile    shared[string]
	lastReport shared[doctor.Report]
	repairs    shared[repair.Counts]
	printing   sync.Mutex
	publishing sync.Mutex // guards State
}

// shared is a value that one loop sets and others get.
type shared[T any] struct{ value atomic.Pointer[T] }

func (s *shared[T]) set(value T) { s.value.Store(&value) }

func (s *shared[T]) get() T { return *cmp.Or(s.value.Load(), new(T)) }

// Run returns when ctx ends, and leaves the installation in place. Each job has a
// loop of its own, so that a hung HNS or a slow repair delays no other.
func (w *Watcher) Run(ctx context.Context) {
	detect := func() {
		w.Installer.Runtime = w.Detect()
		w.runtime.set(w.Installer.Runtime)
		dirs := w.Installer.Runtime.Dirs
		w.logFile.set(confdir.Find(w.Installer.Profile, dirs.Conf, dirs.Bin).LogPath(w.Machine.DefaultLog()))
	}
	release, ok := Claim(ctx, w.Machine, func(other survey.Watcher) {
		detect()
		w.report(eventlog.Noted, "waiting for the watcher that is already running to end: %s", other)
	})
	if !ok {
		return
	}
	defer release()
	unfinished := survey.LastWatcher(w.Machine).Repairs.Unverified
	w.update(func(state *survey.Watcher) {
		state.Program, state.MetricsFile, state.Heartbeat = w.Installer.Profile.Name, w.MetricsFile, w.Machine.Clock().Uptime
		state.Repairs = survey.Repairs{IsOn: w.Repair, Unverified: unfinished}
	})
	_ = w.Machine.SetVolatileText(stoppingName, "") // if this fails, nobody could set it
	detect()

	reconciler, relay, looker := &reconciler{Watcher: w}, newRelay(w), newLooker(w)
	reconciler.reconcile(ctx) // the first look is of the installed config
	var wg sync.WaitGroup
	var rounds []*shared[time.Duration] // when each loop began its latest
	repeat := func(job func(context.Context) (interval time.Duration)) {
		round := new(shared[time.Duration])
		round.set(w.Machine.Clock().Uptime)
		rounds = append(rounds, round)
		wg.Go(func() {
			for ctx.Err() == nil {
				round.set(w.Machine.Clock().Uptime)
				began := time.Now()
				interval := job(ctx)
				answer.Sleep(ctx, interval-time.Since(began))
			}
		})
	}
	every := func(interval time.Duration, job func(context.Context)) {
		repeat(func(ctx context.Context) time.Duration {
			job(ctx)
			return interval
		})
	}
	every(reconcileInterval, reconciler.reconcile)
	repeat(looker.look)
	every(relayInterval, relay.pass)
	if w.Repair {
		repairer := repair.Repairer{
			Machine: w.Machine, FindRuntime: w.findRuntime, Skip: w.RepairSkip,
			Notify: w.reportOfPod, Count: w.repairs.set,
			Save: func(r survey.Repairs) { w.update(func(state *survey.Watcher) { state.Repairs = r }) },
		}
		wg.Go(func() { repairer.Run(ctx, unfinished, looker.forRepair) })
	}
	w.beat(ctx, rounds)
	wg.Wait()
}

func (w *Watcher) findRuntime() (repair.Runtime, error) {
	runtime := w.runtime.get()
	path, err := w.FindCrictl(runtime)
	return containerd.Crictl{Path: path, Endpoint: runtime.Endpoint, Starter: w.Machine}, err
}
