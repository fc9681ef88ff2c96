package lock

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// Lock takes the named lock. See [Node].
func (Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	_ = files.MakePrivateDir(volatile.Dir) // a failure shows in the next line
	f := flock.New(filepath.Join(volatile.Dir, name+".lock"))
	ok, err := f.TryLock()
	if !ok && err == nil {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if ok, _ = f.TryLockContext(ctx, 20*time.Millisecond); !ok && ctx.Err() != nil {
			return nil, false
		}
	}
	return func() { _ = f.Close() }, true
}
