package eventlog

import (
	"os"
	"syscall"
)

func lock(f *os.File) (unlock func(), err error) {
	fd := int(f.Fd())
	return func() { _ = syscall.Flock(fd, syscall.LOCK_UN) }, syscall.Flock(fd, syscall.LOCK_EX)
}
