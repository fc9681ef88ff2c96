//go:build !windows

package lock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// Lock takes the named lock. See [Node].
func (Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	_ = files.MakePrivateDir(volatile.Dir) // a failure shows in the next line
	f, err := os.OpenFile(filepath.Join(volatile.Dir, name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return func() {}, true
	}
	began := time.Now()
	for errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		if ctx.Err() != nil || time.Since(began) >= timeout {
			_ = f.Close()
			return nil, false
		}
		time.Sleep(20 * time.Millisecond)
	}
	return func() { _ = f.Close() }, true
}
