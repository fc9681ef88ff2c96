// Package state keeps the few files that outlive a plugin call.
package state

import (
	"os"
	"path/filepath"
)

// Dir is on the current drive on Windows.
const Dir = "/var/lib/cni/hnsgate"

// Prepare makes dir if need be, and leaves it to administrators only.
func Prepare(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return restrict(dir)
}
