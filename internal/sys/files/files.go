// Package files writes and finds files.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Replace writes data beside path and renames it into place, so that a reader finds the old content or the new, also
// after a crash. The temporary name is path plus a number and ".tmp", which no runtime loads. A mode that leaves the
// file to its owner leaves it, on Windows, to SYSTEM and the Administrators.
func Replace(path string, data io.Reader, perm os.FileMode) error {
	f, err := create(fmt.Sprintf("%s.%d.tmp", path, rand.Uint64()), perm)
	if err != nil {
		return WithoutPaths(err)
	}
	_, err = io.Copy(f, data)
	err = cmp.Or(err, f.Sync(), f.Close())
	if err == nil {
		err = WhileInUse(func() error { return os.Rename(f.Name(), path) })
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return WithoutPaths(err)
}

// RemoveTemporary removes what an interrupted [Replace] of path has left. No other may be under way.
func RemoveTemporary(path string) {
	for _, left := range Beside(path, ".tmp") {
		_ = os.Remove(left) // it only wastes room
	}
}

// Beside returns the files whose names are that of path, a dot, and something that ends in suffix.
func Beside(path, suffix string) (paths []string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), name+".") && strings.HasSuffix(e.Name(), suffix) {
			paths = append(paths, dir+e.Name())
		}
	}
	return paths
}

// WithoutPaths drops the temporary name from an error, so that it reads the same each time.
func WithoutPaths(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// WrittenSince reports whether a file with this modification time was written after
// since. A fresh file's time can be a tick ahead of time.Now, which is coarse on
// Windows. One that is over a second ahead comes from a clock step, not a write.
func WrittenSince(modified, since time.Time) bool {
	return modified.After(since) && time.Until(modified) < time.Second
}

var errDiskFull = errors.New("the disk is full")

// WriteObstacle returns why no file could be written in dir, or in the folder in
// which it would be made. It writes nothing.
func WriteObstacle(dir string) error {
	dir = Abs(dir)
	for _, folder := range ancestors(dir) {
		if err := refuseLink(folder, dir); err != nil {
			return err
		}
	}
	for {
		info, err := os.Stat(dir)
		switch parent := filepath.Dir(dir); {
		case err == nil && !info.IsDir():
			return fmt.Errorf("%s is not a folder", dir)
		case err == nil:
			return writeObstacle(dir)
		case errors.Is(err, fs.ErrPermission) || parent == dir:
			return WithoutPaths(err)
		default:
			dir = parent
		}
	}
}

// Abs makes path absolute, which adds the drive letter that the default paths
// lack. Links stay as they are: RKE2's bin folder is one, and it moves.
func Abs(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Describe puts the whole path of an [fs.PathError] first, with no system call
// and no localized text for the common causes. Other errors keep their text.
func Describe(err error) string {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err.Error()
	}
	path := Abs(pathErr.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path + " does not exist"
	case errors.Is(err, fs.ErrPermission):
		return path + ": access denied"
	case errors.Is(err, textfile.ErrNotRegular), errors.Is(err, textfile.ErrTooLarge):
		return fmt.Sprintf("%s %v", path, pathErr.Err)
	}
	return fmt.Sprintf("%s: %v", path, pathErr.Err)
}

// SamePath reports whether a and b spell the same path. Links are not followed.
func SamePath(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	a, b = Abs(a), Abs(b)
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// FaultOf is [answer.FaultOf], with the text of [Describe].
func FaultOf(err error) *answer.Fault {
	fault := answer.FaultOf(err)
	if fault != nil {
		fault.Text = Describe(err)
	}
	return fault
}
