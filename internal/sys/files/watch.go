package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"
)

// Watch returns a channel that gets a value once the watch is in place, and then whenever one of
// the files, or anything in one of the folders, may have changed. Neither the paths nor their parents need exist yet.
// A watch can fail, so its user must also look now and then.
//
// Setting up and closing happen in the background. The first can hang on a dead
// share, and the second takes milliseconds that a released pod should not wait.
func Watch(ctx context.Context, paths []string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	if len(paths) > 0 {
		go func() { _ = notify(ctx, paths, signal) }()
	}
	return changed
}

// notify signals changes until it fails or ctx ends.
func notify(ctx context.Context, paths []string, signal func()) error {
	paths = slices.Clone(paths)
	for i := range paths {
		paths[i] = Abs(paths[i])
	}
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer w.Close()
	for {
		for _, path := range paths {
			arm(w, path)
		}
		signal()
		if err := awaitEvent(ctx, w, paths); err != nil {
			return err
		}
	}
}

// arm watches the nearest folder that exists. A deeper one may be made before
// that watch is in place, so it goes on until the answer stays the same.
func arm(w *fsnotify.Watcher, path string) {
	for armed := ""; ; {
		dir := nearestFolder(path)
		if dir == armed || slices.Contains(w.WatchList(), dir) {
			return
		}
		_ = w.Add(dir) // it may just have gone
		armed = dir
	}
}

func nearestFolder(path string) string {
	for {
		parent := filepath.Dir(path)
		if info, err := os.Stat(path); parent == path || err == nil && info.IsDir() {
			return path
		}
		path = parent
	}
}

// awaitEvent waits for an event on a path, on one of its parents or inside it.
func awaitEvent(ctx context.Context, w *fsnotify.Watcher, paths []string) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-w.Errors: // events may have been lost
			return err
		case event := <-w.Events:
			name := filepath.Clean(event.Name)
			if slices.ContainsFunc(paths, func(path string) bool { return within(path, name) || within(name, path) }) {
				return nil
			}
		}
	}
}

// within ignores case, as Windows does. On Linux that can cost a needless look.
func within(path, dir string) bool {
	const separator = string(filepath.Separator)
	return strings.HasPrefix(strings.ToLower(path)+separator, strings.ToLower(dir)+separator)
}
