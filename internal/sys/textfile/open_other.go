//go:build !windows

package textfile

import (
	"os"
	"syscall"
)

// Open opens a file for reading, and does not wait for a writer if path is a named pipe.
func Open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
