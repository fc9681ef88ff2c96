package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollWithoutEvents is the polling interval where notifications cannot be had, as when
// many waiting pods have used up inotify's instances.
const pollWithoutEvents = 100 * time.Millisecond

// Watch returns a channel that gets a value once the watch is in place, and then whenever one of
// the files, or anything in one of the folders, may have changed. Neither the paths nor their parents need exist yet.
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
	if len(paths) == 0 {
		return changed
	}
	go func() {
		_ = notify(ctx, paths, signal) // whatever ends it, polling takes over
		for ticks := time.Tick(pollWithoutEvents); ; {
			select {
			case <-ticks:
				signal()
			case <-ctx.Done():
				return
			}
		}
	}()
	return changed
}

// notify signals changes until it fails or ctx ends.
func notify(ctx context.Context, paths []string, signal func()) error {
	paths = slices.Clone(paths)
	for i := range paths {
		var err error
		paths[i], err = filepath.Abs(paths[i])
		if err != nil {
			return err
		}
	}
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer w.Close()
	for {
		for _, path := range paths {
			if err := arm(w, path); err != nil {
				return err
			}
		}
		signal()
		if err := awaitEvent(ctx, w, paths); err != nil {
			return err
		}
	}
}

// arm watches the nearest folder that exists. A deeper one may be made before
// that watch is in place, so it goes on until the answer stays the same.
func arm(w *fsnotify.Watcher, path string) error {
	for armed := ""; ; {
		dir := nearestFolder(path)
		if dir == armed || slices.Contains(w.WatchList(), dir) {
			return nil
		}
		if err := w.Add(dir); err != nil {
			return err
		}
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
