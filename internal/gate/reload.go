package gate

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// folderPoll is how often a held ADD looks at the config folder.
const folderPoll = 200 * time.Millisecond

// awaitChange returns when ctx ends or, with true, when the config folder differs from what it was at since.
// containerd then reloads its config, which needs a lock that every running ADD holds, and
// until it has that lock its status and all other pods are stuck too.
func awaitChange(ctx context.Context, dir string, since time.Time) bool {
	before := stamps(dir)
	for _, s := range before {
		if files.WrittenSince(time.Unix(0, s.modified), since) {
			return true
		}
	}
	for {
		answer.Sleep(ctx, folderPoll)
		if ctx.Err() != nil {
			return false
		}
		if !maps.Equal(before, stamps(dir)) {
			return true
		}
	}
}

// stamp is what shows that a file has changed. Its time is in Unix nanoseconds.
type stamp struct {
	size     int64
	modified int64
}

// stamps describes dir and what is in it, by name. The folder's own time shows renames and removals.
func stamps(dir string) map[string]stamp {
	if dir == "" {
		return nil
	}
	names := []string{"."}
	// What cannot be read is left out. If it could be read before, that shows as a change.
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	all := map[string]stamp{}
	for _, name := range names {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		all[name] = stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	}
	return all
}
