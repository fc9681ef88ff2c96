// Package debug prints what hnsgate asks and finds, if HNSGATE_DEBUG is 1. No line has a config in it.
package debug

import (
	"fmt"
	"os"
	"sync/atomic"
)

var sink atomic.Pointer[func(line string)]

// To sends all later lines to write, if HNSGATE_DEBUG is 1. Several goroutines may call write at once.
func To(write func(line string)) {
	if os.Getenv("HNSGATE_DEBUG") == "1" {
		sink.Store(&write)
	}
}

// Printf writes one line. Before [To] has been called, it does nothing.
func Printf(format string, args ...any) {
	if write := sink.Load(); write != nil {
		(*write)(fmt.Sprintf(format, args...))
	}
}
