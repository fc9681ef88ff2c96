// Package answer bounds reads that cannot be cancelled, and keeps what they gave as plain values.
package answer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// Bounded runs read, which cannot be cancelled, on a goroutine of its own, and
// gives up on it when ctx ends. HNS can hang, and so can a file on a share.
// It returns what read gives, or the error of ctx.
func Bounded[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("the call crashed: %v", p)
			}
		}()
		value, err = read()
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		Abandoned.Add(1)
		go func() {
			<-done
			Abandoned.Add(-1)
		}()
		var none T
		return none, ctx.Err()
	}
}

// Abandoned counts the reads that were given up on, and have not returned. Each keeps a thread.
var Abandoned atomic.Int64

// IsSilence reports whether err is a timeout or a cancellation, and so says nothing about the node.
func IsSilence(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// Within runs read as [Bounded] does, but gives up after limit. It returns what read gives, or the timeout.
func Within[T any](ctx context.Context, limit time.Duration, read func() (T, error)) (T, error) {
	return Limited(ctx, limit, func(ctx context.Context) (T, error) { return Bounded(ctx, read) })
}

// Limited runs a read that ends with its context, and ends that after limit. It returns what read gives.
func Limited[T any](ctx context.Context, limit time.Duration, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return read(ctx)
}
