package hnsready

import (
	"context"
	"fmt"
)

// A line admits one call at a time. A call into the OS cannot be cancelled, so a
// hung one keeps its line, and later callers wait for that instead of piling up.
type line chan struct{}

var adapterLine = make(line, 1)

// call runs read on its own goroutine and returns when it does or ctx ends.
func call[T any](ctx context.Context, l line, read func() ([]T, error)) ([]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case l <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var (
		values []T
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer func() {
			// hcsshim panics if a DLL lacks an export or answers with NULL.
			if p := recover(); p != nil {
				err = fmt.Errorf("the call crashed, as it does on a missing export or an empty answer: %v", p)
			}
			<-l
			close(done)
		}()
		values, err = read()
	}()
	select {
	case <-done:
		return values, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
