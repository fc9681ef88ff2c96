package boot

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Notes are what this boot has seen of the networks of one name. All hnsgate's processes share them
// in one volatile text. The times are in uptime, which no step of the clock moves.
type Notes struct {
	FirstID    string `json:",omitzero"` // of the network that the first look found; "none" if there was none
	AcceptedID string `json:",omitzero"` // of the latest that was found to be no leftover

	Passed bool `json:",omitzero"` // every check has passed for one
	// Failed is the check of the network that last held pods, unless it has passed since.
	Failed   hnsready.Check `json:",omitzero"`
	FailedAt time.Duration  `json:",omitzero"`

	Cleanup Cleanup       `json:",omitzero"` // as it was last known, and without its Ago
	OverAt  time.Duration `json:",omitzero"` // the first sign that it was over
	Hold    Hold          `json:",omitzero"`
	Loss    *Loss         `json:",omitzero"`
}

// Hold is a time in which pods are kept from a leftover.
type Hold struct {
	NetworkID string
	Start     time.Time `json:",omitzero"` // of the [Cleanup] that they wait for
	Since     time.Duration
}

// IsFor is false for another network, or another start of the agent. Each gets a hold of its own.
func (h Hold) IsFor(networkID string, c Cleanup) bool {
	return h.NetworkID == networkID && h.Start.Equal(c.Start)
}

// SetCleanup notes what a look has found.
func (n *Notes) SetCleanup(c Cleanup, uptime time.Duration) {
	if c.State == Over && (n.Cleanup.State != Over || !n.Cleanup.Start.Equal(c.Start)) {
		n.OverAt = uptime - c.Ago
	}
	n.Cleanup, n.Cleanup.Ago = c, 0
}

// WithNotes returns the last known clean-up if the evidence has given no answer. Also, once the
// clean-up of one start is known to be over it stays over, whatever becomes of the evidence.
func WithNotes(m Machine, network string, now Cleanup, isSilent bool) Cleanup {
	n := readNotes(m, network)
	isSameStart := !now.Start.IsZero() && now.Start.Equal(n.Cleanup.Start)
	if n.Cleanup.State == Over {
		n.Cleanup.Ago = m.Clock().Uptime - n.OverAt
	}
	if isSilent || isSameStart && n.Cleanup.State == Over {
		return n.Cleanup
	}
	return now
}

// Loss is a time in which the network or its host endpoint is missing.
type Loss struct {
	First, Last     time.Duration // when it was seen
	OutlastedPlugin bool          // the real plugin has been left to make it, and has not
}

// isCurrent is false for a loss that has gone unobserved: the network may have come back and been
// lost again. kubelet retries a held pod, and the watcher looks, well within that time.
func (l *Loss) isCurrent(uptime time.Duration) bool {
	return l != nil && uptime-l.Last <= 30*time.Second
}

// Miss notes that the network or its host endpoint is missing.
func (n *Notes) Miss(uptime time.Duration) {
	if !n.Loss.isCurrent(uptime) {
		n.Loss = &Loss{First: uptime}
	}
	n.Loss.Last = uptime
}

func readNotes(m Machine, network string) (n Notes) {
	_ = json.Unmarshal([]byte(m.VolatileText("network "+network)), &n) // there may be none
	return n
}

// Note changes a network's notes. If two processes do so at once, the next look makes up for the change that is lost.
func Note(m Machine, network string, change func(n *Notes, uptime time.Duration)) {
	n := readNotes(m, network)
	before, _ := json.Marshal(n) // a plain value
	change(&n, m.Clock().Uptime)
	if after, _ := json.Marshal(n); !bytes.Equal(before, after) {
		_ = m.SetVolatileText("network "+network, string(after)) // see VolatileWritable
	}
}

// History is what a decision needs of the notes, and the time at which they were read.
type History struct {
	Now          time.Time
	Uptime       time.Duration
	IsUnwritable bool `json:",omitzero"` // so no hold can be timed

	Passed     bool
	Failed     hnsready.Check `json:",omitzero"`
	FailedAgo  time.Duration  `json:",omitzero"`
	AcceptedID string         `json:",omitzero"`
	Hold       Hold           `json:",omitzero"`
	LostFor    time.Duration
	StillLost  bool `json:",omitzero"` // see [Loss.OutlastedPlugin]
}

// ReadHistory only reads.
func ReadHistory(m Machine, network string) History {
	n, clock := readNotes(m, network), m.Clock()
	uptime := clock.Uptime
	h := History{
		Now: clock.Now(), Uptime: uptime, IsUnwritable: !m.VolatileWritable(), Passed: n.Passed,
		Failed: n.Failed, FailedAgo: uptime - n.FailedAt, AcceptedID: n.AcceptedID, Hold: n.Hold,
	}
	if n.Loss.isCurrent(uptime) {
		h.LostFor, h.StillLost = uptime-n.Loss.First, n.Loss.OutlastedPlugin
	} else if h.IsUnwritable { // only the boot is known
		h.LostFor = uptime
	}
	return h
}
