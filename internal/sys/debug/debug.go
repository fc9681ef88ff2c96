// Package debug prints what hnsgate asks and finds, if HNSGATE_DEBUG is 1. No line has a config in it.
package debug

import (
	"fmt"
	"os"
	"sync"
)

var (
	mu   sync.Mutex
	sink func(line string)
)

// To says where the lines go, if they are wanted. Until then there are none.
func To(write func(line string)) {
	mu.Lock()
	defer mu.Unlock()
	if os.Getenv("HNSGATE_DEBUG") == "1" {
		sink = write
	}
}

// Printf writes one line.
func Printf(format string, args ...any) {
	mu.Lock()
	defer mu.Unlock()
	if sink != nil {
		sink(fmt.Sprintf(format, args...))
	}
}
