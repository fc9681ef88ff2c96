// Package boot decides whether a network is there to stay, or is about to be deleted by the agent's start-up.
//
// Calico's networks survive a reboot, and that is a race:
//
//  1. The node boots. HNS restores the old network, complete and healthy.
//  2. kubelet starts pods, and they join it.
//  3. Calico starts, deletes every network and makes a new one. The pods stay
//     Running and never see traffic again.
//
// Nothing in the network shows which side of step 3 the node is on. The profile says what else the
// node shows: see [Cleanup]. Where that is unknown, an ID that passed in an earlier boot is a leftover.
package boot

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// MaxHold is how long pods are held for a start-up. After that it is not likely
// to come, and pods on an old network are better than no pods.
const MaxHold = 10 * time.Minute

// StateDir is the folder for what outlives a reboot. On Windows it is on the current drive.
const StateDir = "/var/lib/cni/hnsgate"

// Machine is what outlives a process, and the processes that run.
type Machine interface {
	process.Lister
	Clock() volatile.Clock
	RegistryTime(value string) time.Time
	VolatileText(name string) string
	SetVolatileText(name, value string) error
	VolatileWritable() bool
	StateDir() string
}

// CleanupState answers the question whether the clean-up is over. It is empty if that is unknown.
type CleanupState string

// The answers.
const (
	Over   CleanupState = "over"
	ToCome CleanupState = "to come"
)

// Cleanup is what the node shows of the step in which the agent's start-up deletes every network.
type Cleanup struct {
	State  CleanupState `json:",omitzero"`
	LookAt string       // the service or the pod that does the start-up

	// Start is when the program that does the start-up was started, if it is running.
	Start time.Time `json:",omitzero"`

	Ago time.Duration `json:",omitzero"` // since the first sign that it is over
	Why string        `json:",omitzero"` // the evidence that it is to come
	// MayBeAbandoned is set if that is an old marker, of a kind that an uninstaller leaves behind.
	MayBeAbandoned bool `json:",omitzero"`
}

// IsUnderWay reports whether a start-up is running that has not cleaned up yet. It may delete any network.
func (c Cleanup) IsUnderWay() bool { return c.State == ToCome && !c.Start.IsZero() }

// Facts are what is remembered of a network.
type Facts struct {
	Accepted bool   // in this boot
	Last     record // of the network that was accepted last
	Clock    volatile.Clock
	FirstID  string // see [Notes]
}

// Read only reads. State that is lost, damaged or unwritable never holds a pod.
func Read(m Machine, n hnsready.Network) Facts {
	// The file is read before the notes and written after them, so a file
	// written in this boot by another process is never seen without its note.
	last, notes, clock := load(m, n.Name), readNotes(m, n.Name), m.Clock()
	return Facts{notes.AcceptedID == n.ID || last.isOf(n, clock), last, clock, notes.FirstID}
}

// Leftover returns why the network with this ID may still be deleted, or "".
func (f Facts) Leftover(id string, c Cleanup) string {
	markerWasIdle := f.Last.ID != "" && !f.Last.Marker
	switch {
	case c.IsUnderWay():
		return c.Why
	case f.Accepted, c.State == Over: // the start-up has made the network, or has kept it
		return ""
	case f.Last.ID == id:
		return "it was in use in an earlier boot"
	case f.FirstID != "" && f.FirstID != id: // it has appeared in this boot, whatever an old marker says
		return ""
	case c.MayBeAbandoned && markerWasIdle:
		return ""
	}
	return c.Why
}

// Record starts the hold for a leftover, or remembers a network that pods may use.
// isHeld is whether pods are still kept from a leftover.
func (f Facts) Record(m Machine, n hnsready.Network, c Cleanup, isHeld bool) {
	isLeftover := f.Leftover(n.ID, c) != ""
	Note(m, n.Name, func(notes *Notes, uptime time.Duration) {
		if !isLeftover {
			notes.AcceptedID, notes.Hold = n.ID, Hold{}
		} else if !notes.Hold.IsFor(n.ID, c) {
			notes.Hold = Hold{n.ID, c.Start, uptime}
		}
	})
	now := record{Version: formatVersion, ID: n.ID, Boot: f.Clock.BootedThen.UnixNano(), Marker: c.State == Over}
	if isLeftover && (isHeld || f.Last.ID == n.ID) || f.Last == now || !m.VolatileWritable() {
		return
	}
	if isLeftover { // pods may use it, but it is still of an earlier boot
		now.Boot = 0
	}
	_ = save(m, n.Name, now) // if this fails, only the next boot cannot recognise the network by its ID
}

const (
	formatVersion = 1
	maxRecordSize = 4 << 10
)

// record is the state file, which names the network that last passed.
type record struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Boot is Clock.BootedThen in Unix nanoseconds. It is only compared for equality.
	Boot int64 `json:"boot"`
	// Marker is whether the clean-up was known to be over then. A marker that a removed
	// install left behind must not hold pods at every boot.
	Marker bool `json:"marker"`
}

func (r record) isOf(n hnsready.Network, clock volatile.Clock) bool {
	return r.ID == n.ID && r.Boot == clock.BootedThen.UnixNano()
}

// load returns a zero record for a file that cannot be used.
func load(m Machine, network string) (r record) {
	data, _ := files.ReadTrusted(filepath.Join(m.StateDir(), fileName(network)), maxRecordSize)
	if json.Unmarshal(data, &r) != nil || r.Version != formatVersion || r.ID == "" {
		return record{}
	}
	return r
}

func save(m Machine, network string, r record) error {
	data, _ := json.Marshal(r) // a plain value
	return files.WritePrivate(filepath.Join(m.StateDir(), fileName(network)), data)
}

// fileName spells in hex a network name that could not be part of a file name.
func fileName(network string) string {
	if !filepath.IsLocal(network) || filepath.Base(network) != network {
		network = hex.EncodeToString([]byte(network))
	}
	return "boot-" + network + ".json"
}
