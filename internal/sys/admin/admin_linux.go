package admin

import (
	"os"

	"golang.org/x/sys/unix"
)

// OwnsFile reports whether a file, or the link in its place, is an administrator's.
func OwnsFile(path string) bool {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return err == nil && Is(int(stat.Uid))
}

// OwnsOpenFile reports whether a file is an administrator's.
func OwnsOpenFile(f *os.File) bool {
	var stat unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &stat)
	return err == nil && Is(int(stat.Uid))
}

// IsPersonal returns false. It matters only for the Windows service, which runs as another user than the operator.
func IsPersonal(string) bool { return false }

// ControlsLink reports whether no ordinary user could have made the link.
func ControlsLink(path string) bool { return OwnsFile(path) }

// Is reports whether a user counts as an administrator.
func Is(uid int) bool { return uid == 0 || uid == os.Geteuid() }
