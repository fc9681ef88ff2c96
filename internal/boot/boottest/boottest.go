// Package boottest is a machine for the boot check that lives in memory. Only tests import it.
package boottest

import (
	"errors"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/boot"
)

var errBroken = errors.New("cannot be written")

// Host is a [boot.Host]. Call Reboot before its first use, and set its fields only while no check runs.
type Host struct {
	Record                  []byte
	BrokenMarks, BrokenDisk bool

	mu     sync.Mutex
	marks  map[string]int64
	marker time.Time
	booted time.Time // in true time
	skew   time.Duration
	then   time.Duration // skew at the boot
}

// Reboot begins a new boot.
func (h *Host) Reboot() { h.marks, h.booted, h.then = map[string]int64{}, time.Now(), h.skew }

// StepClock sets the machine's clock forward or back.
func (h *Host) StepClock(d time.Duration) { h.skew += d }

// LoseMarks empties the volatile key.
func (h *Host) LoseMarks() { clear(h.marks) }

// WriteMarker is the end of Calico's clean-up.
func (h *Host) WriteMarker() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.marker = time.Now().Add(h.skew)
}

// Clock implements [boot.Host].
func (h *Host) Clock() boot.Clock {
	return boot.Clock{BootedThen: h.booted.Add(h.then), BootedNow: h.booted.Add(h.skew), Uptime: time.Since(h.booted)}
}

// Marker implements [boot.Host].
func (h *Host) Marker() time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.marker
}

// Mark implements [boot.Host].
func (h *Host) Mark(name string) (int64, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	value, ok := h.marks[name]
	return value, ok
}

// SetMark implements [boot.Host].
func (h *Host) SetMark(name string, value int64) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.BrokenMarks {
		return errBroken
	}
	h.marks[name] = value
	return nil
}

// Load implements [boot.Host], for a single network.
func (h *Host) Load(string) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.Record
}

// Save implements [boot.Host], for a single network.
func (h *Host) Save(_ string, record []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.BrokenDisk {
		return errBroken
	}
	h.Record = record
	return nil
}
