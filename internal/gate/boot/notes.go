package boot

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// NoNetwork stands for the ID of a network that HNS does not have.
const NoNetwork = "none"

// Notes are what this boot has seen of the networks of one name. All hnsgate's processes share them
// in one volatile text. The times are in uptime, which no step of the clock moves.
type Notes struct {
	// FirstID and LastID are the IDs in HNS's first and latest answers, or [NoNetwork].
	// They are empty until HNS has answered.
	FirstID string `json:",omitzero"`
	LastID  string `json:",omitzero"`
	// AcceptedID is the latest network that was found to be no leftover.
	AcceptedID string `json:",omitzero"`

	// Passed is whether a network has been complete and ready in this boot.
	Passed bool `json:",omitzero"`
	// Failing has each check of the network whose last result held pods,
	// and until when that result stands if the check gets no answer.
	Failing map[hnsready.Check]time.Duration `json:",omitempty"`

	// Cleanup is the clean-up as it was last known, without its Ago.
	Cleanup Cleanup `json:",omitzero"`
	// OverAt is the time of the first sign that the clean-up was over.
	OverAt time.Duration `json:",omitzero"`

	Hold Hold  `json:",omitzero"`
	Loss *Loss `json:",omitzero"`
}

// Clone returns a copy that shares nothing with n, and whose map can be written.
func (n Notes) Clone() Notes {
	clone := n
	clone.Failing = map[hnsready.Check]time.Duration{}
	maps.Copy(clone.Failing, n.Failing)
	if n.Loss != nil {
		clone.Loss = new(*n.Loss)
	}
	return clone
}

// Hold is the latest time in which pods were kept waiting for the agent's clean-up.
type Hold struct {
	// NetworkID is the network that was last found to be a leftover. It is empty once a network has been accepted.
	NetworkID string
	// Start is that of the [Cleanup] for which the hold began, if a start-up was running.
	Start time.Time `json:",omitzero"`
	Since time.Duration
}

// Loss is a time in which the network or its host endpoint is missing.
type Loss struct {
	// First is when the loss was first seen, and Last is when a look last found nothing to say that it is over.
	First time.Duration
	Last  time.Duration
	// WasTimedAnew is whether First has been moved, after a time in which nobody looked.
	WasTimedAnew bool `json:",omitzero"`
	// OutlastedPlugin is whether the real plugin has been left to make what is missing, and has not.
	OutlastedPlugin bool
}

// History is the notes, and the time at which they were read.
type History struct {
	Notes Notes
	Clock volatile.Clock
	// IsUnwritable is set if this process cannot write notes, and so cannot time a hold.
	IsUnwritable bool `json:",omitzero"`
}

// ReadHistory returns the notes of a network name, and the time.
func ReadHistory(m Machine, network string) History {
	return History{
		Notes:        parseNotes(m.VolatileText(textName(network))),
		Clock:        m.Clock(),
		IsUnwritable: !m.VolatileWritable(),
	}
}

// parseNotes returns zero notes for a text that is empty or damaged. It also
// reads those of an earlier release, which an upgrade without a reboot finds.
func parseNotes(text string) Notes {
	var stored struct {
		Notes
		// Earlier releases kept only the latest failure, and no LastID.
		Failed   hnsready.Check
		FailedAt time.Duration
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return Notes{}
	}
	notes := stored.Notes
	if stored.Failed != "" {
		notes.Failing = map[hnsready.Check]time.Duration{stored.Failed: stored.FailedAt + MaxHold}
	}
	if notes.LastID == "" && notes.Passed {
		notes.LastID = cmp.Or(notes.AcceptedID, NoNetwork)
	}
	return notes
}

// WriteNotes replaces the notes of a network name, unless they are the same.
// If two processes do so at once, the next look makes up for the change that is lost.
func WriteNotes(m Machine, network string, notes Notes) error {
	text, err := json.Marshal(notes)
	if err != nil {
		return err
	}
	if string(text) == m.VolatileText(textName(network)) {
		return nil
	}
	return m.SetVolatileText(textName(network), string(text))
}

func textName(network string) string {
	return "network " + network
}
