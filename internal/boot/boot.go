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
// a leftover. For an ID that is not known, a marker decides that Calico's
// scripts or RKE2 leave at their clean-up, if the node has one.
package boot

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// grace is how long a leftover holds pods. After that nothing is likely to
// delete it, and pods on an old network are better than no pods.
const grace = 10 * time.Minute

// Origin says which boot a network is from. It is zero for one of this boot.
type Origin struct {
	Leftover  string        // why it is taken for a leftover
	GraceLeft time.Duration // how much longer it holds pods
}

// OriginOf only reads. State that is lost, damaged or unwritable never holds a pod.
// binDirs are the runtime's, by which RKE2's marker is found.
func OriginOf(m host.Memory, n hnsready.Network, binDirs []string) (o Origin) {
	// The file is read before the volatile number and written after it, so a file
	// written in this boot by another process is never seen without its number.
	last, clock := load(m, n.Name), m.Clock()
	if _, passed := m.VolatileNumber("passed " + n.ID); passed || last.isOf(n, clock) {
		return o
	}
	cleanup, rke2 := m.RegistryTime(`SOFTWARE\Tigera\Calico\LastBootTime`), rke2CleanupTime(binDirs)
	first := m.VolatileText("first " + n.Name)
	switch {
	case clock.InThisBoot(cleanup): // Calico's start-up has run, and has kept the network
		return o
	case last.ID == n.ID:
		o.Leftover = "it was in use in an earlier boot"
	case first != "" && first != n.ID: // it has appeared in this boot, whatever an abandoned marker says
		return o
	case !rke2.IsZero() && clock.BeforeBoot(rke2):
		o.Leftover = "RKE2 has not cleaned up since the boot"
	case rke2.IsZero() && (last.ID == "" || last.Marker) && !cleanup.IsZero() && clock.BeforeBoot(cleanup):
		o.Leftover = "the start-up of Calico has not run since the boot"
	default:
		return o
	}
	o.GraceLeft = graceLeft(m, n.ID, clock.Uptime)
	return o
}

// rke2CleanupTime returns when RKE2 last began its clean-up, or zero. It writes the
// file just before that, so an old one proves a leftover and a new one proves nothing.
func rke2CleanupTime(binDirs []string) time.Time {
	for _, dir := range binDirs {
		if info, err := os.Stat(filepath.Join(dir, "..", "agent", "lastBootTime.txt")); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// RecordFirstSight remembers the ID of the network of this name that was there when
// HNS was first asked in this boot. id is empty if there was none.
func RecordFirstSight(m host.Memory, name, id string) {
	if m.VolatileText("first "+name) == "" {
		_ = m.SetVolatileText("first "+name, cmp.Or(id, "none"))
	}
}

// graceLeft counts in uptime, which no clock step moves.
func graceLeft(m host.Memory, id string, uptime time.Duration) time.Duration {
	seen, ok := m.VolatileNumber("seen " + id)
	if !ok && m.VolatileWritable() { // otherwise the grace would never end
		return grace
	}
	// Another process may have set the number just after uptime was read. One
	// from further ahead is damaged.
	if age := uptime.Milliseconds() - seen; ok && age > -time.Minute.Milliseconds() && age < grace.Milliseconds() {
		return grace - time.Duration(age)*time.Millisecond
	}
	return 0
}

// RecordOrigin starts the grace of a leftover, or remembers a network that has been accepted.
func RecordOrigin(m host.Memory, n hnsready.Network, o Origin) {
	clock := m.Clock()
	if o.GraceLeft > 0 {
		if _, ok := m.VolatileNumber("seen " + n.ID); !ok {
			_ = m.SetVolatileNumber("seen "+n.ID, clock.Uptime.Milliseconds())
		}
	} else if !load(m, n.Name).isOf(n, clock) && m.SetVolatileNumber("passed "+n.ID, 1) == nil {
		cleanup := m.RegistryTime(`SOFTWARE\Tigera\Calico\LastBootTime`)
		// If this fails, the next boot cannot recognise the network as a leftover. The pod is not affected.
		_ = save(m, n.Name, record{formatVersion, n.ID, clock.BootedThen.UnixNano(), !cleanup.IsZero() && !clock.BeforeBoot(cleanup)})
	}
}
