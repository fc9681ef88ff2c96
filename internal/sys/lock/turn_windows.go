package lock

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// slot is the longest that a hung or killed waiter delays the others.
const slot = 2 * time.Second

// slotTurn lets many processes ask HNS no more often than one would.
//
//  1. Time is cut into slots of system uptime, on which all processes agree.
//  2. Each slot has its own named semaphore. Whoever holds the current one may ask;
//     the others sleep in the kernel.
//  3. A holder that is done passes it on, so a ready node lets all waiters
//     through one after the other.
//  4. A holder that hangs or dies keeps a semaphore that nobody wants once its slot is over.
type slotTurn struct {
	name    string
	slot    time.Duration // start of the slot that is held
	release func()        // nil unless one is
}

// NewTurn returns a turn among the processes that give the same key. It takes no lock yet.
func (Node) NewTurn(key string) Turn {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(key))
	return &slotTurn{name: fmt.Sprintf(`Global\hnsgate-%x`, hash.Sum64())}
}

// Take returns when it is this process's turn or ctx ends. If the lock cannot be
// used it returns at once: more load on HNS is better than a pod that never looks.
func (t *slotTurn) Take(ctx context.Context) {
	for ctx.Err() == nil {
		now := windows.DurationSinceBoot()
		current := now.Truncate(slot)
		if t.release != nil && t.slot == current {
			return
		}
		t.Leave()
		var err error
		t.release, err = acquire(ctx, fmt.Sprintf("%s-%d", t.name, current/slot), current+slot-now)
		if err != nil {
			return
		}
		t.slot = current
	}
}

// Leave passes the turn on, if it is held.
func (t *slotTurn) Leave() {
	if t.release != nil {
		t.release()
		t.release = nil
	}
}

// acquire waits for a named semaphore, and returns nil if it did not get it in time.
// Unlike a mutex it belongs to no thread, so a lone pod does not pay for starting one.
// The benchmark ready-windows is about 3% slower with a mutex.
func acquire(ctx context.Context, name string, limit time.Duration) (release func(), err error) {
	handle, _, err := createSemaphore.Call(uintptr(unsafe.Pointer(admin.Only())), 1, 1,
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(name))))
	if handle == 0 {
		return nil, err
	}
	semaphore := windows.Handle(handle)
	if err := refuseForeign(semaphore, err); err != nil {
		return nil, err
	}
	letGo := func() {
		_, _, _ = releaseSemaphore.Call(handle, 1, 0)
		_ = windows.CloseHandle(semaphore)
	}
	if event, _ := windows.WaitForSingleObject(semaphore, 0); event == windows.WAIT_OBJECT_0 {
		return letGo, nil
	}

	held, missed := make(chan struct{}), make(chan error, 1)
	go func() {
		event, err := windows.WaitForSingleObject(semaphore, uint32(limit.Milliseconds())+1)
		if event != windows.WAIT_OBJECT_0 {
			_ = windows.CloseHandle(semaphore)
			missed <- err
			return
		}
		select {
		case held <- struct{}{}:
		case <-ctx.Done():
			letGo()
		}
	}()
	select {
	case <-held:
		return letGo, nil
	case err := <-missed:
		return nil, err
	case <-ctx.Done():
		return nil, nil
	}
}

// Package windows has no semaphores.
var (
	kernel32         = windows.NewLazySystemDLL("kernel32.dll")
	createSemaphore  = kernel32.NewProc("CreateSemaphoreW")
	releaseSemaphore = kernel32.NewProc("ReleaseSemaphore")
)
