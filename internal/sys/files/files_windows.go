package files

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// WhileInUse tries a rename or a removal for up to a second. It fails in the moment
// that the runtime or a virus scanner reads the file.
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
	_ = windows.CloseHandle(h)
	if attributes, err := windows.GetFileAttributes(name); err == nil && filepath.Dir(dir) != dir {
		if err := windows.SetFileAttributes(name, attributes); err != nil {
			return err
		}
	}
	var free uint64
	if windows.GetDiskFreeSpaceEx(name, &free, nil, nil) == nil && free == 0 {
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

// EnterRuntimeDrive makes a path without a drive letter mean what it means to the
// runtime, which as a service starts on the system drive. The given paths, if they
// are relative to the current folder, are made absolute first.
func EnterRuntimeDrive(given ...*string) {
	for _, path := range given {
		if *path != "" && *path != "-" && !os.IsPathSeparator((*path)[0]) {
			*path = Abs(*path)
		}
	}
	if system, err := windows.GetSystemWindowsDirectory(); err == nil {
		EnterDriveOf(system)
	}
}

// EnterDriveOf changes to the drive of path, if it names one.
func EnterDriveOf(path string) {
	if drive := filepath.VolumeName(path); drive != "" {
		_ = os.Chdir(drive + `\`) // if that fails, paths are at least printed whole
	}
}
