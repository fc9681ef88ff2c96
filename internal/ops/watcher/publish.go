package watcher

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// longestLook is how long a brief stays fresh after the next look is due.
const longestLook = 20 * time.Second

// update changes the state that the watcher shares with other commands.
func (w *Watcher) update(change func(state *survey.Watcher)) {
	w.publishing.Lock()
	defer w.publishing.Unlock()
	change(&w.State)
	text, _ := json.Marshal(w.State) // A plain value always encodes.
	// If storing it fails, the probe looks for itself.
	_ = w.Machine.SetVolatileText(survey.WatcherName, string(text))
}

func (w *Watcher) publishRepairs(repairs survey.Repairs) {
	w.update(func(state *survey.Watcher) { state.Repairs = repairs })
}

func (w *Watcher) publishBrief(r doctor.Report, nextLookIn time.Duration) {
	w.update(func(state *survey.Watcher) {
		state.Brief = survey.Brief{
			Line:       r.Brief(),
			OK:         r.OK,
			Dirs:       containerd.Dirs{Conf: r.ConfDir, Bin: r.BinDir},
			FreshUntil: w.Machine.Clock().Uptime + nextLookIn + longestLook,
		}
	})
}

// FreshBrief returns the running watcher's brief, and whether it is fresh and about this program and these folders.
func FreshBrief(ctx context.Context, m survey.Machine, program string, dirs containerd.Dirs) (survey.Brief, bool) {
	w, isRunning := survey.RunningWatcher(ctx, m)
	brief := w.Brief
	if !isRunning || w.Program != program {
		return brief, false
	}
	if !files.SamePath(brief.Dirs.Conf, dirs.Conf) || !files.SamePath(brief.Dirs.Bin, dirs.Bin) {
		return brief, false
	}
	return brief, m.Clock().Uptime <= brief.FreshUntil
}
