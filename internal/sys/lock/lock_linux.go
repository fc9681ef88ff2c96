package lock

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// Lock implements [Locker] with a file lock.
func (Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	_ = files.MakePrivateDir(volatile.Dir) // If there is no folder, TryLock fails too.
	f := flock.New(filepath.Join(volatile.Dir, name+".lock"))
	unlock = func() {
		_ = f.Close() // The lock ends with this process at the latest.
	}
	locked, err := f.TryLock()
	if locked || err != nil {
		return unlock, true
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// An error is either the context's, or means that this machine cannot lock.
	locked, _ = f.TryLockContext(ctx, 20*time.Millisecond)
	if !locked && ctx.Err() != nil {
		return nil, false
	}
	return unlock, true
}
