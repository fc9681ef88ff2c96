// Package turn lets many waiting processes poll HNS no more than one would.
//
//  1. Time is cut into slots of system uptime, on which all processes agree.
//  2. Each slot has its own named mutex. Whoever holds the current one may look;
//     the others sleep in the kernel.
//  3. A holder that is done passes the mutex on, so a ready node lets all
//     waiters through one after the other. Windows does that for one that dies.
//  4. A holder that hangs keeps a mutex that nobody wants once its slot is over.
//
// No verdict is shared: each process acts only on what it saw itself.
package turn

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

// Turn is one process's place among those that wait for the same thing.
// One goroutine must make all calls: a mutex belongs to a thread.
type Turn struct {
	name  string
	mutex windows.Handle // 0 unless it is held
	slot  time.Duration  // start of the slot that mutex stands for
}

// New returns a turn among the processes that give the same key. It takes no lock.
func New(key string) *Turn {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key))
	return &Turn{name: fmt.Sprintf(`Global\hnsgate-%x`, hash.Sum64())}
}

// Take returns when it is this process's turn or ctx ends. If the lock cannot be
// used it returns at once: more load on HNS is better than a pod that never looks.
func (t *Turn) Take(ctx context.Context) {
	for ctx.Err() == nil {
		now := windows.DurationSinceBoot()
		current := now.Truncate(slot)
		if t.mutex != 0 && t.slot == current {
			return
		}
		t.Leave()
		if t.acquire(ctx, current, current+slot-now) != nil {
			return
		}
	}
}

// acquire waits for the mutex of one slot. Not getting it is no error.
func (t *Turn) acquire(ctx context.Context, start, limit time.Duration) error {
	ended, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	signalled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(ended)
		close(signalled)
	})
	defer func() {
		if !stop() {
			<-signalled
		}
		_ = windows.CloseHandle(ended)
	}()

	// For a mutex that exists this returns both a handle and an error.
	mutex, err := windows.CreateMutex(nil, false, windows.StringToUTF16Ptr(fmt.Sprintf("%s-%d", t.name, start/slot)))
	if mutex == 0 {
		return err
	}
	runtime.LockOSThread()
	event, err := windows.WaitForMultipleObjects([]windows.Handle{mutex, ended}, false, uint32(limit.Milliseconds())+1)
	if err == nil && (event == windows.WAIT_OBJECT_0 || event == windows.WAIT_ABANDONED) {
		t.mutex, t.slot = mutex, start
		return nil
	}
	runtime.UnlockOSThread()
	_ = windows.CloseHandle(mutex)
	return err
}

// Leave passes the turn on, if it is held.
func (t *Turn) Leave() {
	if t.mutex == 0 {
		return
	}
	_ = windows.ReleaseMutex(t.mutex)
	_ = windows.CloseHandle(t.mutex)
	t.mutex = 0
	runtime.UnlockOSThread()
}
