package gate

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const (
	folderPoll = 200 * time.Millisecond
	// When the change is the source being written, the writer gets this long to finish.
	sourceWriteTime = 250 * time.Millisecond
)

var errReload = errors.New("the CNI config folder has changed")

// cancelOnReload ends the wait when anything in the config folder changes. containerd
// then reloads its config, which needs a lock that every running ADD holds, and
// until it has that lock its status and all other pods are stuck too.
func cancelOnReload(
	ctx context.Context, cancel context.CancelCauseFunc, dir string, since time.Time, awaitsSource *atomic.Bool,
) {
	awaitChange(ctx, dir, since)
	if awaitsSource.Load() {
		answer.Sleep(ctx, sourceWriteTime)
	}
	cancel(errReload)
}

// awaitChange returns when ctx ends or dir differs from what it was at since.
func awaitChange(ctx context.Context, dir string, since time.Time) {
	before := stamps(dir)
	for _, s := range before {
		if files.WrittenSince(time.Unix(0, s.modified), since) {
			return
		}
	}
	for answer.Sleep(ctx, folderPoll) {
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
