package install

import (
	"os"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const exe = ""

func (p *Program) upgrade(path string) []Step { return []Step{p.write(path)} }

func strayBinaries(path string) []string { return files.Beside(path, ".tmp") }

func discard(path string) error { return os.Remove(path) }

// RemoveOldBinaries has nothing to do: here a running program can be removed.
func RemoveOldBinaries() (left []string) { return nil }
