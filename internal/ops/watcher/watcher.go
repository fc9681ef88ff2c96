// Package watcher is the long-running loop: it reconciles the installation, reports what
// happens on the node, and on request restarts pods that are cut off.
package watcher

import (
	"cmp"
	"context"
	"encoding/json"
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
	"github.com/hnsgate/hnsgate/internal/sys/files"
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
	settings   shared[install.Settings] // as they were last read whole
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

// Run returns when ctx ends, and leaves the installation in place. Each job has a loop of its own, so that a
// hung HNS or a slow repair delays no other. After an error the process must exit, as only that ends what is stuck.
func (w *Watcher) Run(ctx context.Context) error {
	release, ok := w.Machine.Lock(ctx, survey.WatcherName, time.Second) // another command may just be testing it
	if !ok && ctx.Err() == nil {
		w.print(w.Stdout, time.Now(), "waiting for the running watcher to end: "+survey.LastWatcher(w.Machine).String())
		release, ok = w.Machine.Lock(ctx, survey.WatcherName, math.MaxInt64)
	}
	if !ok {
		return nil
	}
	defer release()
	unfinished := survey.LastWatcher(w.Machine).Repairs.Unverified
	w.update(func(state *survey.Watcher) {
		state.PID, state.Program, state.Repairs.Unverified = os.Getpid(), w.Installer.Profile.Name, unfinished
		state.Repairs.IsOn, _ = w.repairSettings()
	})
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var wg sync.WaitGroup
	isStuck := make(chan struct{})
	stuck := sync.OnceFunc(func() { close(isStuck) })
	// round does a job, and returns the time to the next.
	round := func(job func(context.Context) time.Duration) time.Duration {
		defer time.AfterFunc(stuckAfter, stuck).Stop()
		if answer.Abandoned.Load() >= maxAbandoned {
			stuck()
		}
		began := time.Now()
		return job(ctx) - time.Since(began)
	}
	wg.Go(func() {
		reconciler, looker := &reconciler{Watcher: w}, newLooker(w)
		round(reconciler.start)
		for _, job := range []func(context.Context) time.Duration{reconciler.reconcile, looker.look, newRelay(w).pass} {
			wg.Go(func() {
				for ctx.Err() == nil {
					answer.Sleep(ctx, round(job))
				}
			})
		}
		(&repair.Repairer{
			Machine: w.Machine, FindRuntime: w.findRuntime, Settings: w.repairSettings, Notify: w.reportOfPod,
			Count: w.repairs.set,
			Save:  func(r survey.Repairs) { w.update(func(state *survey.Watcher) { state.Repairs = r }) },
		}).Run(ctx, unfinished, looker.forRepair)
	})
	ended := make(chan struct{})
	go func() { wg.Wait(); close(ended) }()
	select {
	case <-ended:
		return nil
	case <-isStuck:
	}
	err := fmt.Errorf("the watcher exits, to be started again: it has been stuck for %s, or %d calls have never returned",
		stuckAfter, maxAbandoned)
	_, _ = answer.Within(ctx, time.Second, func() (none struct{}, _ error) { // the log's disk may be what hangs
		w.report(eventlog.Warning, "%v", err)
		return none, nil
	})
	return err
}

// repairSettings reads the file anew: no pod is stopped on an old setting, or on a file that is broken.
func (w *Watcher) repairSettings() (isOn bool, skip []string) {
	s, _ := install.LoadSettings(w.Machine)
	return s.Repair, s.RepairSkip
}

func (w *Watcher) findRuntime() (containerd.Crictl, error) {
	runtime := w.runtime.get()
	path, err := w.FindCrictl(w.settings.get().Crictl, runtime)
	return containerd.Crictl{Path: path, Endpoint: runtime.Endpoint, Starter: w.Machine}, err
}

const (
	// stuckAfter is longer than any round and the pause after it, whatever HNS does.
	stuckAfter = 2 * time.Minute
	// maxAbandoned is below the number of unreturned calls at which HNS is no longer asked.
	maxAbandoned = 50
	// longestLook is how long after the next look is due a brief stays fresh.
	longestLook = 20 * time.Second
)

// update changes the state that the watcher shares. If storing it fails, the probe looks for itself.
func (w *Watcher) update(change func(state *survey.Watcher)) {
	w.publishing.Lock()
	defer w.publishing.Unlock()
	change(&w.State)
	text, _ := json.Marshal(w.State) // a plain value
	_ = w.Machine.SetVolatileText(survey.WatcherName, string(text))
}

func (w *Watcher) publishBrief(r doctor.Report, nextLookIn time.Duration) {
	w.update(func(state *survey.Watcher) {
		state.Brief = survey.Brief{
			Line: r.Brief(), OK: r.OK, Dirs: containerd.Dirs{Conf: r.ConfDir, Bin: r.BinDir},
			FreshUntil: w.Machine.Clock().Uptime + nextLookIn + longestLook,
		}
	})
}

// FreshBrief returns the running watcher's brief, if it is fresh and is about this program and these folders.
func FreshBrief(ctx context.Context, m survey.Machine, program string, dirs containerd.Dirs) (b survey.Brief, ok bool) {
	w, running := survey.RunningWatcher(ctx, m)
	b = w.Brief
	isOfThese := w.Program == program && files.SamePath(b.Dirs.Conf, dirs.Conf) && files.SamePath(b.Dirs.Bin, dirs.Bin)
	return b, running && isOfThese && m.Clock().Uptime <= b.FreshUntil
}
