package watcher

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// stuckAfter is longer than any round and the pause after it, whatever HNS does.
	stuckAfter = 2 * time.Minute
	// longestLook is how long after the next look is due a brief stays fresh.
	longestLook = 20 * time.Second
)

// Claim makes this process the node's one watcher. If there is another it calls
// waiting, and waits for that to end. ok is false if ctx ends first.
func Claim(ctx context.Context, m Machine, waiting func(other survey.Watcher)) (release func(), ok bool) {
	// The first wait only outlasts another command's call of RunningWatcher.
	if release, ok = m.Lock(ctx, survey.WatcherName, 200*time.Millisecond); ok {
		return release, true
	}
	if other, running := survey.RunningWatcher(ctx, m); running && ctx.Err() == nil {
		waiting(other)
	}
	return m.Lock(ctx, survey.WatcherName, math.MaxInt64)
}

// Publish stores the state of the watcher that this process is. If that fails, the probe looks for itself.
func Publish(m Machine, state survey.Watcher) {
	state.PID = os.Getpid()
	text, _ := json.Marshal(state) // a plain value
	_ = m.SetVolatileText(survey.WatcherName, string(text))
}

func (w *Watcher) update(change func(state *survey.Watcher)) {
	w.publishing.Lock()
	defer w.publishing.Unlock()
	change(&w.State)
	Publish(w.Machine, w.State)
}

// beat keeps the heartbeat until ctx ends.
func (w *Watcher) beat(ctx context.Context, rounds []*shared[time.Duration]) {
	const interval = 10 * time.Second
	for answer.Sleep(ctx, interval) {
		w.update(func(state *survey.Watcher) {
			state.Heartbeat = math.MaxInt64
			for _, round := range rounds {
				state.Heartbeat = min(state.Heartbeat, round.get())
			}
		})
	}
}

// CheckAlive fails if the node's watcher is that of this pod, and is stuck. One that waits for another is not.
func CheckAlive(ctx context.Context, m Machine, pod string) error {
	w, running := survey.RunningWatcher(ctx, m)
	if still := m.Clock().Uptime - w.Heartbeat; running && w.Pod == pod && w.Heartbeat > 0 && still > stuckAfter {
		return fmt.Errorf("the watcher, %s, has been stuck for %s", w, text.Round(still))
	}
	return nil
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
func FreshBrief(ctx context.Context, m Machine, program string, dirs containerd.Dirs) (b survey.Brief, ok bool) {
	w, running := survey.RunningWatcher(ctx, m)
	b = w.Brief
	isOfThese := w.Program == program && files.SamePath(b.Dirs.Conf, dirs.Conf) && files.SamePath(b.Dirs.Bin, dirs.Bin)
	return b, running && isOfThese && m.Clock().Uptime <= b.FreshUntil
}

// stoppingName names a volatile text. While it is set, the running watcher changes the installation no more.
const stoppingName = "stopping"

// StopReconciling keeps the running watcher from restoring a config that is withdrawn because its pod is about to end.
// The caller holds the installation's lock.
func StopReconciling(m Machine) error { return m.SetVolatileText(stoppingName, "yes") }
