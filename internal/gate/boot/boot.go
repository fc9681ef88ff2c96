// Package boot decides whether a network was made in this boot, or is left over from an earlier one.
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
// a leftover. For an unknown ID, the age of a marker decides: Calico and RKE2
// each write one when they clean up.
package boot

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Grace is how long a leftover holds pods, or a network that has not been made in this boot. After
// that start-up is not likely to come, and pods on an old network are better than no pods.
const Grace = 10 * time.Minute

// StateDir is the folder for what outlives a reboot. On Windows it is on the current drive.
const StateDir = "/var/lib/cni/hnsgate"

// Memory is what outlives a process.
type Memory interface {
	Clock() volatile.Clock
	RegistryTime(value string) time.Time
	VolatileText(name string) string
	SetVolatileText(name, value string) error
	VolatileWritable() bool
	StateDir() string
}

// Facts are what is remembered of a network, and what the start-up has left.
type Facts struct {
	Accepted     bool   // in this boot. Nothing else is then read
	Last         record // of the network that was accepted last
	Clock        volatile.Clock
	FirstID      string        // of the network of this name at the first look of this boot
	AfterMarker  time.Time     `json:",omitzero"`
	BeforeMarker time.Time     `json:",omitzero"`
	GraceLeft    time.Duration // if it is a leftover
}

// Read only reads. State that is lost, damaged or unwritable never holds a pod.
func Read(m Memory, n hnsready.Network, markers profile.Markers, binDirs []string) Facts {
	// The file is read before the volatile text and written after it, so a file
	// written in this boot by another process is never seen without its text.
	f := Facts{Last: load(m, n.Name), Clock: m.Clock()}
	passed := m.VolatileText("passed "+n.ID) != ""
	if passed || f.Last.isOf(n, f.Clock) {
		f.Accepted = true
		return f
	}
	f.FirstID = m.VolatileText("first " + n.Name)
	f.GraceLeft = graceLeft(m, n.ID, f.Clock.Uptime)
	f.AfterMarker = m.RegistryTime(markers.After.Path)
	for _, dir := range binDirs {
		path := filepath.Join(dir, markers.Before.Path)
		if info, err := os.Stat(path); err == nil && admin.OwnsFile(path) {
			f.BeforeMarker = info.ModTime()
			break
		}
	}
	return f
}

// Leftover returns why the network with this ID is taken for a leftover, or "".
func (f Facts) Leftover(id string, markers profile.Markers) string {
	isOld := func(marker time.Time) bool { return !marker.IsZero() && f.Clock.BeforeBoot(marker) }
	afterMarkerIsInUse := f.BeforeMarker.IsZero() && (f.Last.ID == "" || f.Last.Marker)
	switch {
	case f.Accepted, f.Clock.InThisBoot(f.AfterMarker): // start-up has run, and has kept the network
		return ""
	case f.Last.ID == id:
		return "it was in use in an earlier boot"
	case f.FirstID != "" && f.FirstID != id: // it has appeared in this boot, whatever an abandoned marker says
		return ""
	case isOld(f.BeforeMarker):
		return markers.Before.IfOld
	case afterMarkerIsInUse && isOld(f.AfterMarker):
		return markers.After.IfOld
	}
	return ""
}

// RecordFirstSight remembers the ID of the network of this name that was there when
// HNS was first asked in this boot. id is empty if there was none.
func RecordFirstSight(m Memory, name, id string) {
	if m.VolatileText("first "+name) == "" {
		_ = m.SetVolatileText("first "+name, cmp.Or(id, "none"))
	}
}

// graceLeft counts in uptime, which no clock step moves.
func graceLeft(m Memory, id string, uptime time.Duration) time.Duration {
	seen, ok := loadUptime(m, "seen "+id)
	if !ok && m.VolatileWritable() { // otherwise the grace would never end
		return Grace
	}
	// Another process may have stored the time just after uptime was read. One
	// from further ahead is damaged.
	age := uptime - seen
	if ok && age > -time.Minute && age < Grace {
		return Grace - age
	}
	return 0
}

// Record starts the grace of a leftover, or remembers a network that has been accepted.
func (f Facts) Record(m Memory, n hnsready.Network, markers profile.Markers) {
	if f.Leftover(n.ID, markers) != "" && f.GraceLeft > 0 {
		if _, ok := loadUptime(m, "seen "+n.ID); !ok {
			storeUptime(m, "seen "+n.ID, f.Clock.Uptime)
		}
		return
	}
	if f.Last.isOf(n, f.Clock) || m.SetVolatileText("passed "+n.ID, "yes") != nil {
		return
	}
	marker := m.RegistryTime(markers.After.Path)
	markerIsCurrent := !marker.IsZero() && !f.Clock.BeforeBoot(marker)
	// If this fails, the next boot cannot recognise the network as a leftover. The pod is not affected.
	_ = save(m, n.Name, record{formatVersion, n.ID, f.Clock.BootedThen.UnixNano(), markerIsCurrent})
}

func loadUptime(m Memory, name string) (at time.Duration, ok bool) {
	at, err := time.ParseDuration(m.VolatileText(name))
	return at, err == nil
}

func storeUptime(m Memory, name string, at time.Duration) { _ = m.SetVolatileText(name, at.String()) }
