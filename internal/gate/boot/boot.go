// Package boot keeps what the gate remembers of a network: the notes of this boot, and a file that outlives it.
// It only reads and writes them. Package gate says what they mean, and what goes into them.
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
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// MaxHold is how long pods are held for a start-up. After that it is not likely
// to come, and pods on an old network are better than no pods.
const MaxHold = 10 * time.Minute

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

// The clean-up is either over or still to come.
const (
	Over   CleanupState = "over"
	ToCome CleanupState = "to come"
)

// Cleanup is what the node shows of the step in which the agent's start-up deletes every network.
type Cleanup struct {
	State CleanupState `json:",omitzero"`
	// LookAt names the service or the pod that does the start-up.
	LookAt string
	// Start is when the program that does the start-up was started, if it is running.
	Start time.Time `json:",omitzero"`
	// Ago is the time since the first sign that the clean-up is over.
	Ago time.Duration `json:",omitzero"`
	// Why is the evidence that the clean-up is still to come.
	Why string `json:",omitzero"`
	// MayBeAbandoned is set if that evidence is an old marker, of a kind that an uninstaller leaves behind.
	MayBeAbandoned bool `json:",omitzero"`
}

// IsUnderWay reports whether a start-up is running that has not cleaned up yet. It may delete any network.
func (c Cleanup) IsUnderWay() bool {
	return c.State == ToCome && !c.Start.IsZero()
}
