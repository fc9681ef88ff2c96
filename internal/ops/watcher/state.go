package watcher

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const (
	// stuckAfter is longer than any round and the pause after it, whatever HNS does.
	stuckAfter = 2 * time.Minute
	// maxAbandoned is below the number of unreturned calls at which HNS is no longer asked.
	maxAbandoned = 50
	// longestLook is how long after the next look is due a brief stays fresh.
	longestLook = 20 * time.Second
)

// claim makes this process the node's one watcher. If there is another it calls
// waiting, and waits for that to end. ok is false if ctx ends first.
func claim(ctx context.Context, m Machine, waiting func(other survey.Watcher)) (release func(), ok bool) {
	// The first wait only outlasts another command's call of RunningWatcher.
	if release, ok = m.Lock(ctx, survey.WatcherName, 200*time.Millisecond); ok {
		return release, true
	}
	if other, running := survey.RunningWatcher(ctx, m); running && ctx.Err() == nil {
		waiting(other)
	}
	return m.Lock(ctx, survey.WatcherName, math.MaxInt64)
}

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
func FreshBrief(ctx context.Context, m Machine, program string, dirs containerd.Dirs) (b survey.Brief, ok bool) {
	w, running := survey.RunningWatcher(ctx, m)
	b = w.Brief
	isOfThese := w.Program == program && files.SamePath(b.Dirs.Conf, dirs.Conf) && files.SamePath(b.Dirs.Bin, dirs.Bin)
	return b, running && isOfThese && m.Clock().Uptime <= b.FreshUntil
}
