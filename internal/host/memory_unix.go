//go:build !windows

package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// runDir is emptied at each boot.
const runDir = "/run/hnsgate"

// Clock implements [Memory]. Linux does not say how the clock was set at the boot.
func (Local) Clock() Clock {
	var seconds float64
	text, _ := os.ReadFile("/proc/uptime")
	if _, err := fmt.Sscan(string(text), &seconds); err != nil {
		return Clock{}
	}
	uptime := time.Duration(seconds * float64(time.Second))
	booted := time.Now().Add(-uptime)
	return Clock{booted, booted, uptime}
}

// VolatileText implements [Memory].
func (Local) VolatileText(name string) string {
	text, _ := os.ReadFile(filepath.Join(runDir, name))
	return string(text)
}

// SetVolatileText implements [Memory].
func (Local) SetVolatileText(name, value string) error {
	if err := MakePrivateDir(runDir); err != nil {
		return err
	}
	return ReplaceFile(filepath.Join(runDir, name), []byte(value), 0o600)
}

// Lock implements [Machine].
func (Local) Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), ok bool) {
	_ = MakePrivateDir(runDir) // a failure shows in the next line
	f, err := os.OpenFile(filepath.Join(runDir, name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return func() {}, true
	}
	for began := time.Now(); errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); {
		if ctx.Err() != nil || time.Since(began) >= patience {
			_ = f.Close()
			return nil, false
		}
		time.Sleep(20 * time.Millisecond)
	}
	return func() { _ = f.Close() }, true
}

// CalicoCleanupTime implements [Memory].
func (Local) CalicoCleanupTime() time.Time { return time.Time{} }

// VolatileNumber implements [Memory]. Only the checks of HNS keep numbers.
func (Local) VolatileNumber(string) (int64, bool) { return 0, false }

// SetVolatileNumber implements [Memory].
func (Local) SetVolatileNumber(string, int64) error { return errors.ErrUnsupported }

// VolatileWritable implements [Memory].
func (Local) VolatileWritable() bool { return false }
