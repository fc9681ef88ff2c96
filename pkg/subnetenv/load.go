package subnetenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Load reads and parses the file at path. Anything but a regular file of at
// most MaxSize bytes is refused at once. The error is an [fs.PathError].
func Load(path string) (Env, error) {
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return Env{}, err
	}
	env, err := Parse(data)
	if err != nil {
		return Env{}, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return env, nil
}

// Wait loads the file at path until flannel would accept it or ctx ends. flannel accepts a lease outside the network,
// so Wait never returns an [OutsideError]. Its error wraps both the context's error and the last one of [Load].
func Wait(ctx context.Context, path string) (Env, error) {
	const interval = 50 * time.Millisecond
	var cache Cache
	for {
		env, err := cache.Load(path)
		if err == nil {
			return env, nil
		}
		if outside, ok := errors.AsType[*OutsideError](err); ok {
			return outside.Env, nil
		}
		answer.Sleep(ctx, interval)
		if ctx.Err() != nil {
			return Env{}, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// Cache is for a program that polls the file, and should open it as seldom as it can. On Windows an open handle
// makes flanneld's rename fail, and up to 0.28.7 flanneld does not try again.
//
// The zero Cache is ready to use, and is safe for concurrent use.
type Cache struct{ last atomic.Pointer[loaded] }

// loaded is what [Load] returned for a file, and how that file looked just before.
type loaded struct {
	path string
	info fs.FileInfo
	env  Env
	err  error
}

// Load is [Load], except that it opens the file again only when its size or its time has changed.
func (c *Cache) Load(path string) (Env, error) {
	// After an error info is nil, which counts as changed, and Load then reports the cause.
	info, _ := os.Stat(path)
	last := c.last.Load()
	if last != nil && last.path == path && textfile.IsUnchanged(last.info, info) {
		return last.env, last.err
	}

	env, err := Load(path)
	// A failure to read is not kept, since it can end while the file stays the same.
	_, isFaultOfContent := errors.AsType[*Error](err)
	if err == nil || isFaultOfContent {
		c.last.Store(&loaded{path: path, info: info, env: env, err: err})
	}
	return env, err
}
