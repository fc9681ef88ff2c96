package install

import (
	"os"
)

const exe = ""

func discard(path string) error { return os.Remove(path) }

// RemoveOldBinaries has nothing to do: here a running program can be removed.
func RemoveOldBinaries() (left []string) { return nil }
