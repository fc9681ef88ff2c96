package state

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace writes data beside path and renames it into place, so that a reader
// finds the old content or the new, also after a crash. The passing name is
// path plus a number and ".tmp", which no runtime loads.
func Replace(path string, data []byte, perm os.FileMode) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(perm), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
