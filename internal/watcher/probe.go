package watcher

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const (
	// briefName names a volatile text, which only administrators can write.
	briefName = "brief"
	// longestLook is how long after the next look is due a brief stays fresh.
	longestLook = 20 * time.Second
)

// Brief is what the probe needs of the watcher's last report.
type Brief struct {
	Line string
	OK   bool

	Program    string
	Dirs       containerd.Dirs
	PID        int
	FreshUntil time.Duration // in uptime
}

func (w *Watcher) publish(r doctor.Report, nextLookIn time.Duration) {
	text, _ := json.Marshal(Brief{
		Line: r.Brief(), OK: r.OK, Program: r.Program, Dirs: containerd.Dirs{Conf: r.ConfDir, Bin: r.BinDir},
		PID: os.Getpid(), FreshUntil: w.Machine.Clock().Uptime + nextLookIn + longestLook,
	})
	_ = w.Machine.SetVolatileText(briefName, string(text)) // without it the probe looks for itself
}

// FreshBrief returns the running watcher's brief, if it is fresh and is about this program and these folders.
func FreshBrief(ctx context.Context, m Machine, program string, dirs containerd.Dirs) (b Brief, ok bool) {
	if json.Unmarshal([]byte(m.VolatileText(briefName)), &b) != nil || m.Clock().Uptime > b.FreshUntil {
		return b, false
	}
	watcher, running := Running(ctx, m)
	isOfThese := b.Program == program && files.SamePath(b.Dirs.Conf, dirs.Conf) && files.SamePath(b.Dirs.Bin, dirs.Bin)
	return b, running && watcher.PID == b.PID && !watcher.Removes && isOfThese
}
