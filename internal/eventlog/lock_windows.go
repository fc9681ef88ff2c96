package eventlog

import (
	"os"

	"golang.org/x/sys/windows"
)

// lock takes a byte far past the end, because a lock on Windows keeps readers out too.
func lock(f *os.File) (unlock func(), err error) {
	h, at := windows.Handle(f.Fd()), &windows.Overlapped{Offset: 1 << 30}
	err = windows.LockFileEx(h, windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, at)
	return func() { _ = windows.UnlockFileEx(h, 0, 1, 0, at) }, err
}
