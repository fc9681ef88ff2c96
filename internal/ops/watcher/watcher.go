// Package watcher is the long-running loop: it reconciles the installation, reports what
// happens on the node, and on request restarts pods that are cut off.
package watcher

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher/repair"
)

// Watcher says what to watch over.
type Watcher struct {
	Machine   survey.Machine
	Installer *install.Installer
	// State says who the watcher is. Run fills in the rest.
	State survey.Watcher
	// FindCrictl is called at each look, as crictl may be installed later, or move. Repair needs it.
	FindCrictl func(named string, r containerd.Runtime) (path string, err error)
	// Stdout and Stderr get one line for each event and each problem. So does the log.
	Stdout, Stderr io.Writer

	// These are what its loops share.
	settings   shared[install.Settings]
	runtime    shared[containerd.Runtime]
	logFile    shared[string]
	lastReport shared[doctor.Report]
	repairs    shared[repair.Counts]

	// printing guards Stdout and Stderr.
	printing sync.Mutex
	// publishing guards State.
	publishing sync.Mutex
}

// shared is a value that one loop sets and others get.
type shared[T any] struct{ value atomic.Pointer[T] }

func (s *shared[T]) set(value T) { s.value.Store(&value) }

func (s *shared[T]) isSet() bool { return s.value.Load() != nil }

// get returns the zero value until one is set.
func (s *shared[T]) get() T {
	if value := s.value.Load(); value != nil {
		return *value
	}
	var zero T
	return zero
}

// Run returns when ctx ends, and leaves the installation in place. After an error the process must exit, as only that
// ends what is stuck.
func (w *Watcher) Run(ctx context.Context) error {
	release, ok := w.awaitTurn(ctx)
	if !ok {
		return nil
	}
	defer release()
	unfinished := w.introduce()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dog := newWatchdog()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		w.runLoops(ctx, dog, unfinished)
	}()
	select {
	case <-ended:
		return nil
	case <-dog.stuck:
		return w.reportStuck(ctx)
	}
}

// awaitTurn takes the lock that only one watcher can have, and returns the function that releases it.
// ok is false if ctx has ended first.
func (w *Watcher) awaitTurn(ctx context.Context) (release func(), ok bool) {
	// Another command may have the lock for a moment, to learn whether a watcher runs.
	release, ok = w.Machine.Lock(ctx, survey.WatcherName, time.Second)
	if ok || ctx.Err() != nil {
		return release, ok
	}
	w.print(w.Stdout, time.Now(), "waiting for the running watcher to end: "+survey.LastWatcher(w.Machine).String())
	return w.Machine.Lock(ctx, survey.WatcherName, math.MaxInt64)
}

// introduce tells other commands who the watcher is. It returns the repairs that the last watcher has left unfinished.
func (w *Watcher) introduce() []survey.Repair {
	unfinished := survey.LastWatcher(w.Machine).Repairs.Unverified
	w.update(func(state *survey.Watcher) {
		state.PID = os.Getpid()
		state.Program = w.Installer.Profile.Name
		state.Repairs.Unverified = unfinished
		state.Repairs.IsOn, _ = w.repairSettings()
	})
	return unfinished
}

// runLoops returns when ctx has ended, and every loop with it. Each job has a loop of its own, so that a hung HNS or a
// slow repair delays no other.
func (w *Watcher) runLoops(ctx context.Context, dog *watchdog, unfinished []survey.Repair) {
	reconciler := &reconciler{Watcher: w}
	looker := newLooker(w)
	dog.round(ctx, reconciler.start)

	relay := newRelay(w)
	var loops sync.WaitGroup
	loops.Go(func() { dog.repeat(ctx, reconciler.reconcile) })
	loops.Go(func() { dog.repeat(ctx, looker.look) })
	loops.Go(func() { dog.repeat(ctx, relay.pass) })
	loops.Go(func() { w.newRepairer().Run(ctx, unfinished, looker.forRepair) })
	loops.Wait()
}

// reportStuck logs why the watcher exits, and returns that as an error.
func (w *Watcher) reportStuck(ctx context.Context) error {
	err := fmt.Errorf("the watcher exits, to be started again: it has been stuck for %s, or %d calls have never returned",
		stuckAfter, maxAbandoned)
	// The log's disk may be what hangs. The watcher exits whether or not the line is written in time.
	_, _ = answer.Within(ctx, time.Second, func() (struct{}, error) {
		w.report(eventlog.Warning, "%v", err)
		return struct{}{}, nil
	})
	return err
}

func (w *Watcher) newRepairer() *repair.Repairer {
	return &repair.Repairer{
		Machine:     w.Machine,
		FindRuntime: w.findRuntime,
		Settings:    w.repairSettings,
		Notify:      w.reportOfPod,
		Count:       w.repairs.set,
		Save:        w.publishRepairs,
	}
}

// repairSettings returns whether repair is on, and the labels that it spares. It reads the settings file anew, and
// never the record, so that no pod is stopped on an old setting.
func (w *Watcher) repairSettings() (isOn bool, skip []string) {
	s, err := install.LoadSettings(w.Machine)
	if err != nil {
		return false, nil
	}
	return s.Repair, s.RepairSkip
}

func (w *Watcher) findRuntime() (containerd.Crictl, error) {
	runtime := w.runtime.get()
	path, err := w.FindCrictl(w.settings.get().Crictl, runtime)
	return containerd.Crictl{Path: path, Endpoint: runtime.Endpoint, Starter: w.Machine}, err
}
