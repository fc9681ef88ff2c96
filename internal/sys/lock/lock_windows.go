package lock

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// Lock takes the named lock. See [Node].
func (Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	for began := time.Now(); ; {
		release, err := lockMutex(ctx, `Global\hnsgate-`+name, max(min(timeout-time.Since(began), time.Second), 0))
		switch {
		case release != nil:
			return release, true
		case err != nil:
			return func() {}, true
		case ctx.Err() != nil || time.Since(began) >= timeout:
			return nil, false
		}
	}
}

// lockMutex waits for a named mutex, and returns nil if it did not get it in time.
// A mutex belongs to a thread, so a goroutine with its own thread holds it.
func lockMutex(ctx context.Context, name string, limit time.Duration) (release func(), err error) {
	// For a mutex that exists this returns both a handle and an error.
	mutex, err := windows.CreateMutex(admin.Only(), false, windows.StringToUTF16Ptr(name))
	if mutex == 0 {
		return nil, err
	} else if err != nil && !admin.Owns(mutex, windows.SE_KERNEL_OBJECT) {
		return nil, errors.Join(errors.New("an ordinary user has made it first"), windows.CloseHandle(mutex))
	}
	var waitErr error
	held, unwanted, gone := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(gone)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var event uint32
		event, waitErr = windows.WaitForSingleObject(mutex, uint32(limit.Milliseconds())+1)
		if event == windows.WAIT_OBJECT_0 || event == windows.WAIT_ABANDONED {
			close(held)
			<-unwanted
			_ = windows.ReleaseMutex(mutex)
		}
		_ = windows.CloseHandle(mutex)
	}()
	select {
	case <-held:
		return func() { close(unwanted); <-gone }, nil
	case <-gone:
		return nil, waitErr
	case <-ctx.Done():
		close(unwanted)
		return nil, nil
	}
}
