package boot

import (
	"bytes"
	"encoding/json"
	"time"
)

// Notes are what this boot has seen of the networks of one name. All hnsgate's processes share them
// in one volatile text. The times are in uptime, which no step of the clock moves.
type Notes struct {
	FirstID    string `json:",omitzero"` // of the network that the first look found; "none" if there was none
	AcceptedID string `json:",omitzero"` // of the latest that was found to be no leftover

	Passed   bool          `json:",omitzero"` // every check has passed for one
	PassedAt time.Duration `json:",omitzero"` // the last time that they did

	// HeldFor names the leftover or the start-up for which pods have been held since HeldSince.
	HeldFor   string        `json:",omitzero"`
	HeldSince time.Duration `json:",omitzero"`

	Loss *Loss `json:",omitzero"`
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

// Pass is what the checks need of the notes.
type Pass struct {
	Passed           bool
	PassedAt, Uptime time.Duration
	LostFor          time.Duration
	StillLost        bool `json:",omitzero"` // see [Loss.OutlastedPlugin]
}

// ReadPass only reads.
func ReadPass(m Machine, network string) Pass {
	n := readNotes(m, network)
	p := Pass{Passed: n.Passed, PassedAt: n.PassedAt, Uptime: m.Clock().Uptime}
	if n.Loss.isCurrent(p.Uptime) {
		p.LostFor, p.StillLost = p.Uptime-n.Loss.First, n.Loss.OutlastedPlugin
	} else if !m.VolatileWritable() { // otherwise the hold would never end
		p.LostFor = p.Uptime
	}
	return p
}
