// Package boot tells a network made in this boot from one left over from an earlier one.
//
// Calico's networks survive a reboot, and that is a race:
//
//  1. The node boots. HNS restores the old network, complete and healthy.
//  2. kubelet starts pods, and they join it.
//  3. Calico starts, deletes every network and makes a new one. The pods stay
//     Running and never see traffic again.
//
// Nothing in the network shows which side of step 3 the node is on, so the ID of
// the network that last passed is kept on disk. The same ID in a later boot is
// a leftover. For an ID that is not known, Calico's own marker decides, if the
// node has one.
package boot

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	// grace is how long a leftover holds pods. After that nothing is likely to
	// delete it, and pods on an old network are better than no pods.
	grace = 10 * time.Minute
	// formatVersion is that of the memory file.
	formatVersion = 1
)

// Host is what the check reads and writes on the machine.
type Host interface {
	Clock() Clock
	// Marker returns when Calico's scripts last finished their clean-up, or zero.
	Marker() time.Time
	// Mark and SetMark keep numbers that are gone after a reboot.
	Mark(name string) (value int64, ok bool)
	SetMark(name string, value int64) error
	// Load and Save keep one record for each network name. Load returns nil if there is none.
	Load(network string) []byte
	Save(network string, record []byte) error
}

// Clock says when this boot began. The two times differ once the clock has been stepped.
type Clock struct {
	BootedThen time.Time // by the clock as it was set then; constant for a boot
	BootedNow  time.Time // by the clock as it is set now
	Uptime     time.Duration
}

// memory is the record of the network that last passed.
type memory struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Boot is BootedThen in Unix nanoseconds. It is only compared for equality.
	Boot int64 `json:"boot"`
	// Marker is whether Calico's marker was current then. One that a removed
	// install left behind must not hold pods at every boot.
	Marker bool `json:"marker"`
}

// Check returns an error while the network with this name and ID is a leftover.
// With record false it changes nothing. The warning is set when a leftover is
// accepted. A record that is lost, damaged or unwritable never holds a pod.
func Check(h Host, name, id string, record bool) (warning string, err error) {
	// The memory is read before the mark and written after it, so a memory
	// written in this boot by another process is never seen without its mark.
	var last memory
	if json.Unmarshal(h.Load(name), &last) != nil || last.Version != formatVersion || last.ID == "" {
		last = memory{}
	}
	clock := h.Clock()
	if last.ID == id && last.Boot == clock.BootedThen.UnixNano() {
		return "", nil
	}
	marker := h.Marker()
	if _, passed := h.Mark("passed " + id); !passed {
		if why := leftover(id, last, clock, marker); why != nil {
			if left := graceLeft(h, id, clock.Uptime, record); left > 0 {
				return "", fmt.Errorf("%w; it is accepted within %.0f min", why, math.Ceil(left.Minutes()))
			}
			warning = fmt.Sprintf("accepting HNS network %s, which is left over from before this boot: %v", name, why)
		}
	}
	if record && h.SetMark("passed "+id, 1) == nil {
		data, _ := json.Marshal(memory{formatVersion, id, clock.BootedThen.UnixNano(), !marker.IsZero() && !clock.before(marker)})
		_ = h.Save(name, data) // costs this check after the next reboot, and nothing else
	}
	return warning, nil
}

func leftover(id string, last memory, clock Clock, marker time.Time) error {
	switch {
	case last.ID == id:
		return errors.New("it was in use in an earlier boot")
	case (last.ID == "" || last.Marker) && !marker.IsZero() && clock.before(marker):
		return errors.New("the start-up of Calico has not run since the boot")
	}
	return nil
}

// before reports whether t was before the boot. A step of the clock in either
// direction leaves anything written since the boot after one of the two times.
func (c Clock) before(t time.Time) bool { return t.Before(c.BootedThen) && t.Before(c.BootedNow) }

// graceLeft counts in uptime, which no clock step moves.
func graceLeft(h Host, id string, uptime time.Duration, record bool) time.Duration {
	seen, ok := h.Mark("seen " + id)
	if !ok {
		if record && h.SetMark("seen "+id, uptime.Milliseconds()) != nil {
			return 0 // without the mark the grace would never end
		}
		return grace
	}
	// Another process may have made the mark just after uptime was read. One
	// from further ahead is damaged.
	if age := uptime.Milliseconds() - seen; age > -time.Minute.Milliseconds() && age < grace.Milliseconds() {
		return grace - time.Duration(age)*time.Millisecond
	}
	return 0
}
