// Package lock has the locks that hnsgate's processes on one node share.
package lock

import (
	"context"
	"time"
)

// Node is this machine's locks.
//
// Its method Lock takes one that ends with this process. ok is false if another process still holds
// it after timeout. If the machine cannot lock at all, ok is true: unguarded work is better than none.
type Node struct{}

// Locker is what [Node] is to those who only lock.
type Locker interface {
	Lock(ctx context.Context, name string, timeout time.Duration) (unlock func(), ok bool)
}
