// Package lock has the locks that hnsgate's processes on one node share.
package lock

import (
	"context"
	"time"
)

// Locker takes locks by name.
type Locker interface {
	// Lock takes a lock that lasts until unlock is called or this process ends. ok is false if another
	// process still holds it after timeout, or when ctx ends. If the machine cannot lock at all, ok is true,
	// because unguarded work is better than none.
	Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool)
}

// Node is this machine's [Locker].
type Node struct{}
