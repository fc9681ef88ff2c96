package gate

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/config"
)

const (
	// A first look that takes this long is no longer that of a ready node.
	slowLook = 250 * time.Millisecond
	// The folder is watched. This poll keeps a missed event from costing a whole timeout.
	folderPoll = 500 * time.Millisecond
	// A fresh file's time can be a tick ahead of time.Now, which is coarse on
	// Windows. One further ahead than this comes from a clock step, not a write.
	clockLead = time.Second
	// When the change is the source being written, it gets this long to be whole.
	settle = 250 * time.Millisecond
)

var errReload = errors.New("the CNI config folder has changed")

// reload ends a wait when anything in the source's folder changes. containerd
// then reloads its config, which needs a lock that every running ADD holds, and
// until it has that lock its status and all other pods are stuck too.
type reload struct {
	start     func()
	timer     *time.Timer
	forSource atomic.Bool
}

func (g *Gate) giveWay(ctx context.Context, began time.Time) (context.Context, *reload) {
	if g.Config.Source == "" || g.Config.Timeout == 0 || g.IgnoreReloads {
		return ctx, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	r := new(reload)
	r.start = sync.OnceFunc(func() {
		go func() {
			g.awaitChange(ctx, filepath.Dir(g.Config.Source), began)
			if r.forSource.Load() {
				time.Sleep(settle)
			}
			cancel(errReload)
		}()
	})
	r.timer = time.AfterFunc(slowLook, r.start)
	return ctx, r
}

// watch notes that a look has failed, so the wait is real.
func (r *reload) watch(report Report) {
	if r != nil {
		r.forSource.Store(report.Verdict().Check == config.CheckSource)
		r.start()
	}
}

func (r *reload) stop() {
	if r != nil {
		r.timer.Stop()
	}
}

// awaitChange returns when ctx ends or dir differs from what it was at since.
func (g *Gate) awaitChange(ctx context.Context, dir string, since time.Time) {
	changed := g.Host.Watch(ctx, []string{dir})
	before := stamps(dir)
	for _, s := range before {
		if t := time.Unix(0, s.modified); t.After(since) && time.Until(t) < clockLead {
			return
		}
	}
	for ctx.Err() == nil {
		select {
		case <-changed:
		case <-time.After(folderPoll):
		case <-ctx.Done():
		}
		if !maps.Equal(before, stamps(dir)) {
			return
		}
	}
}

type stamp struct{ size, modified int64 }

// stamps describes dir and what is in it. The folder's own time shows renames and removals.
func stamps(dir string) map[string]stamp {
	names := []string{"."}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	all := map[string]stamp{}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			all[name] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return all
}
