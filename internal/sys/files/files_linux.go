package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Restrict leaves a file or a folder to this user. It follows no link.
func Restrict(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return restrict(f)
}

func restrict(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return cmp.Or(f.Chown(os.Geteuid(), -1), f.Chmod(info.Mode().Perm()&0o700))
}

// OpenPrivate opens or makes a regular file that has no other name, and leaves it to this user.
// Call it within [InFolder].
func OpenPrivate(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return nil, errors.Join(errLink, f.Close())
	}
	if err := restrict(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func create(path string, perm os.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err == nil {
		_ = f.Chmod(perm) // it only undoes the umask
	}
	return f, err
}

// pin only makes the folder. Here no ordinary user may write in those that hnsgate uses by default.
func pin(folder string) (release func(), err error) { return func() {}, os.MkdirAll(folder, 0o755) }

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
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

// Lock waits for an exclusive lock on f.
func Lock(f *os.File) (unlock func(), err error) {
	return func() { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }, unix.Flock(int(f.Fd()), unix.LOCK_EX)
}
