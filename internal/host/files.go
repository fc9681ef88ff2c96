package host

import (
	"errors"
	"os"
	"path/filepath"
	"time"
)

// ReplaceFile writes data beside path and renames it into place, so that a reader
// finds the old content or the new, also after a crash. The temporary name is
// path plus a number and ".tmp", which no runtime loads.
func ReplaceFile(path string, data []byte, perm os.FileMode) error {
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

// MakePrivateDir makes dir if need be, and leaves it to administrators only.
func MakePrivateDir(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return restrict(dir)
}

// WrittenSince reports whether a file with this modification time was written after
// since. A fresh file's time can be a tick ahead of time.Now, which is coarse on
// Windows. One that is over a second ahead comes from a clock step, not a write.
func WrittenSince(modified, since time.Time) bool {
	return modified.After(since) && time.Until(modified) < time.Second
}
