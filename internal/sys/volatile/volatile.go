// Package volatile stores values until the next reboot, and knows when this boot began.
package volatile

import "time"

// Store keeps this machine's volatile texts: on Windows in the registry, and on Linux in /run.
type Store struct{}

// Clock says when this boot began. The two times differ once the clock has been stepped.
type Clock struct {
	// BootedThen is the time of the boot by the clock as it was set then. It stays the same for a whole boot.
	BootedThen time.Time
	// BootedNow is the time of the boot by the clock as it is set now.
	BootedNow time.Time
	Uptime    time.Duration
}

// Now returns when the clock was read.
func (c Clock) Now() time.Time { return c.BootedNow.Add(c.Uptime) }

// BeforeBoot reports whether t was before this boot. A step of the clock in either
// direction leaves anything written since the boot after one of the two times.
func (c Clock) BeforeBoot(t time.Time) bool { return t.Before(c.BootedThen) && t.Before(c.BootedNow) }

// InThisBoot reports whether t is between the boot and now. A time from a clock
// that was further ahead in an earlier boot is not.
func (c Clock) InThisBoot(t time.Time) bool {
	if t.IsZero() || c.BeforeBoot(t) {
		return false
	}
	// The extra minute allows for a t that was read a little after the clock.
	span := c.Uptime + time.Minute
	return t.Before(c.BootedThen.Add(span)) || t.Before(c.BootedNow.Add(span))
}
