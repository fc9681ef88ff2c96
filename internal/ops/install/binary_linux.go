package install

import (
	"os"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const exe = ""

func (p *Program) replace(path string) error { return files.ReplaceFrom(path, p.reader(), 0o755) }

func discard(path string) error { return os.Remove(path) }

// RemoveOldBinaries has nothing to do: here a running program can be removed.
func RemoveOldBinaries() (left []string) { return nil }
