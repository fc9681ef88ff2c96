package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// WhileInUse tries a rename or a removal for up to a second, because Windows refuses
// either in the moment that the runtime or a virus scanner reads the file.
func WhileInUse(change func() error) error {
	err := change()
	for range 10 {
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			break
		}
		time.Sleep(100 * time.Millisecond)
		err = change()
	}
	return err
}

// writeObstacle asks for the right to add a file, and sets the folder's attributes
// to what they are, which fails on a read-only volume.
func writeObstacle(dir string) error {
	const addFile = windows.FILE_WRITE_DATA
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, addFile, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	_ = windows.CloseHandle(h) // Nothing was written.

	isRoot := filepath.Dir(dir) == dir
	attributes, err := windows.GetFileAttributes(name)
	if err == nil && !isRoot {
		if err := windows.SetFileAttributes(name, attributes); err != nil {
			return err
		}
	}

	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	if err == nil && free == 0 {
		return errDiskFull
	}
	return nil
}

// IsLink reports whether path is a symbolic link or a junction.
func IsLink(path string) bool {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	attributes, err := windows.GetFileAttributes(name)
	return err == nil && attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0
}

const (
	shareAllButDelete = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE
	// noFollow opens a link and not what it leads to. It also allows a folder to be opened.
	noFollow    = windows.FILE_FLAG_OPEN_REPARSE_POINT | windows.FILE_FLAG_BACKUP_SEMANTICS
	setSecurity = windows.READ_CONTROL | windows.WRITE_DAC | windows.WRITE_OWNER
)

// open is for what package os cannot do: a file that it makes has the given security from the start.
func open(path string, access, disposition uint32, security *windows.SecurityAttributes) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	h, err := windows.CreateFile(name, access, shareAllButDelete, security, disposition, noFollow, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}

// Restrict leaves a file or a folder to SYSTEM and the Administrators. It follows no link.
func Restrict(path string) error {
	f, err := open(path, setSecurity, windows.OPEN_EXISTING, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	return admin.Restrict(windows.Handle(f.Fd()), windows.SE_FILE_OBJECT)
}

// OpenPrivate opens or makes a regular file that has no other name, and restricts it. Call it within [InFolder].
func OpenPrivate(path string) (*os.File, error) {
	f, err := open(path, windows.GENERIC_READ|windows.GENERIC_WRITE|setSecurity, windows.OPEN_ALWAYS, admin.Only())
	if err != nil {
		return nil, err
	}
	if err := refuseIfLinked(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if err := admin.Restrict(windows.Handle(f.Fd()), windows.SE_FILE_OBJECT); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// refuseIfLinked returns an error if f is a link, has a second name, or was reached through a junction.
func refuseIfLinked(f *os.File) error {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info); err != nil {
		return err
	}
	isLink := info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0
	if isLink || info.NumberOfLinks > 1 || !isInItsFolder(f) {
		return errLink
	}
	return nil
}

// isInItsFolder is false if the folder was a junction while f was opened.
// An empty folder can become one although it is pinned.
func isInItsFolder(f *os.File) bool {
	folder, err := open(filepath.Dir(f.Name()), 0, windows.OPEN_EXISTING, nil)
	if err != nil {
		return false
	}
	defer folder.Close()
	return strings.EqualFold(filepath.Dir(finalPath(f)), filepath.Clean(finalPath(folder)))
}

// finalPath returns the path of an open file with every link resolved, or "" if its volume cannot say.
func finalPath(f *os.File) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(windows.Handle(f.Fd()), &path[0], uint32(len(path)), 0); err != nil {
		return ""
	}
	return windows.UTF16ToString(path)
}

func create(path string, perm os.FileMode) (*os.File, error) {
	isOwnerOnly := perm&0o077 == 0
	if isOwnerOnly {
		return open(path, windows.GENERIC_WRITE, windows.CREATE_NEW, admin.Only())
	}
	return open(path, windows.GENERIC_WRITE, windows.CREATE_NEW, nil)
}

// pin makes the folder and keeps it open, so that it cannot be renamed or removed until release is called.
func pin(folder string) (release func(), err error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	f, err := open(folder, windows.FILE_LIST_DIRECTORY, windows.OPEN_EXISTING, nil)
	if err != nil {
		return nil, err
	}
	release = func() {
		_ = f.Close() // Nothing was written.
	}
	return release, nil
}

// Lock waits for an exclusive lock on f, and returns the function that ends it.
// It locks a byte far past the end, because on Windows a lock keeps readers out too.
func Lock(f *os.File) (unlock func(), err error) {
	h := windows.Handle(f.Fd())
	farByte := &windows.Overlapped{Offset: 1 << 30}
	err = windows.LockFileEx(h, windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, farByte)
	unlock = func() {
		_ = windows.UnlockFileEx(h, 0, 1, 0, farByte) // Closing f ends the lock in any case.
	}
	return unlock, err
}
