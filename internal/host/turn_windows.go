package host

import (
	"context"
	"fmt"
	"hash/fnv"
	"runtime"
	"time"

	"golang.org/x/sys/windows"
)

// slot is the longest that a hung waiter delays the others.
const slot = 2 * time.Second

// mutexTurn lets many processes ask HNS no more often than one would.
//
//  1. Time is cut into slots of system uptime, on which all processes agree.
//  2. Each slot has its own named mutex. Whoever holds the current one may ask;
//     the others sleep in the kernel.
//  3. A holder that is done passes the mutex on, so a ready node lets all
//     waiters through one after the other. Windows does that for one that dies.
//  4. A holder that hangs keeps a mutex that nobody wants once its slot is over.
type mutexTurn struct {
	name    string
	slot    time.Duration // start of the slot that is held
	release func()        // nil unless one is
}

// NewTurn implements [Machine]. It takes no lock yet.
func (Local) NewTurn(key string) Turn {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key))
	return &mutexTurn{name: fmt.Sprintf(`Global\hnsgate-%x`, hash.Sum64())}
}

// Take returns when it is this process's turn or ctx ends. If the lock cannot be
// used it returns at once: more load on HNS is better than a pod that never looks.
func (t *mutexTurn) Take(ctx context.Context) {
	for ctx.Err() == nil {
		now := windows.DurationSinceBoot()
		current := now.Truncate(slot)
		if t.release != nil && t.slot == current {
			return
		}
		t.Leave()
		var err error
		if t.release, err = lockMutex(ctx, fmt.Sprintf("%s-%d", t.name, current/slot), current+slot-now); err != nil {
			return
		}
		t.slot = current
	}
}

// Leave passes the turn on, if it is held.
func (t *mutexTurn) Leave() {
	if t.release != nil {
		t.release()
		t.release = nil
	}
}

// lockMutex waits for a named mutex, and returns nil if it did not get it in time.
// A mutex belongs to a thread, so a goroutine with its own thread holds it.
func lockMutex(ctx context.Context, name string, limit time.Duration) (release func(), err error) {
	// For a mutex that exists this returns both a handle and an error.
	mutex, err := windows.CreateMutex(nil, false, windows.StringToUTF16Ptr(name))
	if mutex == 0 {
		return nil, err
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

// Lock implements [Machine].
func (Local) Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), ok bool) {
	for began := time.Now(); ; {
		release, err := lockMutex(ctx, `Global\hnsgate-`+name, max(min(patience-time.Since(began), time.Second), 0))
		switch {
		case release != nil:
			return release, true
		case err != nil:
			return func() {}, true
		case ctx.Err() != nil || time.Since(began) >= patience:
			return nil, false
		}
	}
}
