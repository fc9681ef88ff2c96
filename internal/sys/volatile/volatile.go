// Package volatile stores values until the next reboot, and knows when this boot began.
package volatile

import "time"

// Store is this machine's. On Windows it is in the registry.
type Store struct{}

// Clock says when this boot began. The two times differ once the clock has been stepped.
type Clock struct {
	BootedThen time.Time // by the clock as it was set then; constant for a boot
	BootedNow  time.Time // by the clock as it is set now
	Uptime     time.Duration
}

// Now returns when the clock was read.
func (c Clock) Now() time.Time { return c.BootedNow.Add(c.Uptime) }

// BeforeBoot reports whether t was before this boot. A step of the clock in either
// direction leaves anything written since the boot after one of the two times.
func (c Clock) BeforeBoot(t time.Time) bool { return t.Before(c.BootedThen) && t.Before(c.BootedNow) }

// InThisBoot reports whether t is between the boot and now. A time from a clock
// that was further ahead in an earlier boot is not.
func (c Clock) InThisBoot(t time.Time) bool {
	since := c.Uptime + time.Minute // the two are not read at the same instant
	return !t.IsZero() && !c.BeforeBoot(t) && (t.Before(c.BootedThen.Add(since)) || t.Before(c.BootedNow.Add(since)))
}
