// Package files writes and finds files.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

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
		if err == nil {
			if !info.IsDir() {
				return fmt.Errorf("%s is not a folder", dir)
			}
			return writeObstacle(dir)
		}
		parent := filepath.Dir(dir)
		if errors.Is(err, fs.ErrPermission) || parent == dir {
			return WithoutPaths(err)
		}
		dir = parent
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

// SamePath reports whether a and b spell the same path. Links are not followed.
func SamePath(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	if runtime.GOOS == "windows" {
		return strings.EqualFold(Abs(a), Abs(b))
	}
	return Abs(a) == Abs(b)
}
