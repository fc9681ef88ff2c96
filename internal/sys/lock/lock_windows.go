package lock

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// maxWait bounds one wait for a mutex. A wait cannot be cancelled, so its thread outlives a context by this long.
const maxWait = time.Second

// Lock implements [Locker] with a named mutex.
func (Node) Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool) {
	began := time.Now()
	for {
		left := max(timeout-time.Since(began), 0)
		release, err := lockMutex(ctx, `Global\hnsgate-`+name, min(left, maxWait))
		if err != nil {
			// This machine cannot lock, so the caller goes on unguarded.
			return func() {}, true
		}
		if release != nil {
			return release, true
		}
		if ctx.Err() != nil || time.Since(began) >= timeout {
			return nil, false
		}
	}
}

// openMutex opens or makes a mutex that is left to administrators.
func openMutex(name string) (windows.Handle, error) {
	// For a mutex that exists, this returns both a handle and an error.
	mutex, err := windows.CreateMutex(admin.Only(), false, windows.StringToUTF16Ptr(name))
	if mutex == 0 {
		return 0, err
	}
	existed := err != nil
	if existed && !admin.Owns(mutex, windows.SE_KERNEL_OBJECT) {
		return 0, errors.Join(errors.New("an ordinary user has made it first"), windows.CloseHandle(mutex))
	}
	return mutex, nil
}

// lockMutex waits for a named mutex, and returns the function that releases it.
// Both results are nil if limit has passed or ctx has ended first.
func lockMutex(ctx context.Context, name string, limit time.Duration) (release func(), err error) {
	mutex, err := openMutex(name)
	if err != nil {
		return nil, err
	}

	// A mutex belongs to a thread, so a goroutine with a thread of its own takes it, holds it and releases it.
	var waitErr error
	held := make(chan struct{})
	unwanted := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var event uint32
		event, waitErr = windows.WaitForSingleObject(mutex, uint32(limit.Milliseconds())+1)
		// An abandoned mutex is one whose holder has died. It is now ours.
		if event == windows.WAIT_OBJECT_0 || event == windows.WAIT_ABANDONED {
			close(held)
			<-unwanted
			_ = windows.ReleaseMutex(mutex) // This fails only in a thread that does not hold it.
		}
		_ = windows.CloseHandle(mutex) // The handle is valid.
	}()

	select {
	case <-held:
		release = func() {
			close(unwanted)
			<-done
		}
		return release, nil
	case <-done:
		return nil, waitErr
	case <-ctx.Done():
		close(unwanted)
		return nil, nil
	}
}
