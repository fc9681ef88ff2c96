//go:build !windows

package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// Restrict leaves a file or a folder to its owner.
func Restrict(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !info.Mode().IsRegular() { // /dev/null is not ours
		return err
	}
	return os.Chmod(path, info.Mode().Perm()&0o700)
}

// WhileInUse calls change once: here a file that is in use can be renamed and removed.
func WhileInUse(change func() error) error { return change() }

func writeObstacle(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return err
	}
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) == nil && volume.Blocks > 0 && volume.Bfree == 0 {
		return errDiskFull
	}
	return nil
}

// EnterRuntimeDrive does nothing: only Windows has drives.
func EnterRuntimeDrive(...*string) {}

var extensions = []string{""}
