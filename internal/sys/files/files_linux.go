package files

import (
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
	// The mode is narrowed even if the owner cannot be changed.
	chownErr := f.Chown(os.Geteuid(), -1)
	chmodErr := f.Chmod(info.Mode().Perm() & 0o700)
	if chownErr != nil {
		return chownErr
	}
	return chmodErr
}

// OpenPrivate opens or makes a regular file that has no other name, and leaves it to this user.
// Call it within [InFolder].
func OpenPrivate(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(f.Fd()), &stat)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink != 1 {
		return nil, errors.Join(errLink, f.Close())
	}
	if err := restrict(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func create(path string, perm os.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return nil, err
	}
	_ = f.Chmod(perm) // This undoes the umask. If it fails, the mode is only narrower.
	return f, nil
}

// pin only makes the folder. On Linux no ordinary user may write in the folders that hnsgate uses by default.
func pin(folder string) (release func(), err error) { return func() {}, os.MkdirAll(folder, 0o755) }

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// WhileInUse calls change once, since on Linux a file that is in use can be renamed and removed.
func WhileInUse(change func() error) error { return change() }

func writeObstacle(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return err
	}
	var volume unix.Statfs_t
	err := unix.Statfs(dir, &volume)
	if err == nil && volume.Blocks > 0 && volume.Bfree == 0 {
		return errDiskFull
	}
	return nil
}

// Lock waits for an exclusive lock on f, and returns the function that ends it.
func Lock(f *os.File) (unlock func(), err error) {
	fd := int(f.Fd())
	err = unix.Flock(fd, unix.LOCK_EX)
	unlock = func() {
		_ = unix.Flock(fd, unix.LOCK_UN) // Closing f ends the lock in any case.
	}
	return unlock, err
}
