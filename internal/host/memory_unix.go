//go:build !windows

package host

import (
	"errors"
	"time"
)

// Clock implements [Memory].
func (Local) Clock() Clock { return Clock{} }

// CalicoCleanupTime implements [Memory].
func (Local) CalicoCleanupTime() time.Time { return time.Time{} }

// VolatileNumber implements [Memory]. Only the checks of HNS keep numbers.
func (Local) VolatileNumber(string) (int64, bool) { return 0, false }

// SetVolatileNumber implements [Memory].
func (Local) SetVolatileNumber(string, int64) error { return errors.ErrUnsupported }

// VolatileWritable implements [Memory].
func (Local) VolatileWritable() bool { return false }
