package files

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Replace writes data beside path and renames it into place, so that a reader finds the old content or the new, also
// after a crash. The temporary name is path plus a number and ".tmp", which no runtime loads. On Windows, a perm
// such as 0o600, which admits only the owner, admits only SYSTEM and the Administrators.
func Replace(path string, data io.Reader, perm os.FileMode) error {
	temporary := fmt.Sprintf("%s.%d.tmp", path, rand.Uint64())
	f, err := create(temporary, perm)
	if err != nil {
		return WithoutPaths(err)
	}
	err = fillAndClose(f, data)
	if err == nil {
		err = WhileInUse(func() error { return os.Rename(temporary, path) })
	}
	if err != nil {
		_ = os.Remove(temporary) // If it stays, it only wastes room.
		return WithoutPaths(err)
	}
	return nil
}

// fillAndClose writes data to the disk, and closes f whether or not that works.
func fillAndClose(f *os.File, data io.Reader) error {
	_, err := io.Copy(f, data)
	if err == nil {
		err = f.Sync()
	}
	closeErr := f.Close()
	if err != nil {
		return err
	}
	return closeErr
}

// RemoveTemporary removes what an interrupted [Replace] of path has left.
// Call it only while no Replace of path is under way.
func RemoveTemporary(path string) {
	for _, left := range Beside(path, ".tmp") {
		_ = os.Remove(left) // If it stays, it only wastes room.
	}
}

// Beside returns the files whose names are that of path, a dot, and something that ends in suffix.
func Beside(path, suffix string) (paths []string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir) // A folder that cannot be read has no such files to offer.
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), name+".") && strings.HasSuffix(e.Name(), suffix) {
			paths = append(paths, dir+e.Name())
		}
	}
	return paths
}

// WithoutPaths returns the cause in an error of package os, without the paths that it names.
// A temporary name would make the same fault read differently each time.
func WithoutPaths(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}
