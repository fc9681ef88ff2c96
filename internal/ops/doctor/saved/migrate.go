package saved

import (
	"encoding/json"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// earlierGate is the part of the gate's reading that formats 1 and 2 have
// in another shape. They kept what had been worked out from the notes, and not the notes.
type earlierGate struct {
	Boot answer.Of[struct {
		Accepted bool
		Last     boot.Record
		Clock    volatile.Clock
		FirstID  string
		// GraceLeft is what format 1 has in place of Hold.
		GraceLeft time.Duration
	}]
	Pass struct {
		Now          time.Time
		Uptime       time.Duration
		IsUnwritable bool
		Passed       bool
		AcceptedID   string
		Hold         boot.Hold
		LostFor      time.Duration
		StillLost    bool
	}
}

// migrateGate completes the gate's reading in n from the node.json of a file of format 1 or 2.
func migrateGate(n *Node, format int, nodeJSON []byte) error {
	var node struct{ Gate earlierGate }
	if err := json.Unmarshal(nodeJSON, &node); err != nil {
		return err
	}
	facts := node.Gate.Boot.Value
	pass := node.Gate.Pass
	networkID := n.Gate.PodNetwork().ID
	if format == 1 {
		pass.Now = n.Now
		since := pass.Uptime + facts.GraceLeft - boot.MaxHold
		pass.Hold = boot.Hold{NetworkID: networkID, Start: n.Gate.Cleanup.Start, Since: since}
	}

	notes := boot.Notes{
		FirstID:    facts.FirstID,
		AcceptedID: pass.AcceptedID,
		Passed:     pass.Passed,
		Cleanup:    n.Gate.Cleanup,
		OverAt:     pass.Uptime - n.Gate.Cleanup.Ago,
		Hold:       pass.Hold,
		Loss:       &boot.Loss{First: pass.Uptime - pass.LostFor, Last: pass.Uptime, OutlastedPlugin: pass.StillLost},
	}
	if facts.Accepted {
		notes.AcceptedID = networkID
	}
	clock := volatile.Clock{BootedThen: facts.Clock.BootedThen, BootedNow: pass.Now.Add(-pass.Uptime), Uptime: pass.Uptime}
	n.Gate.History = boot.History{Notes: notes, Clock: clock, IsUnwritable: pass.IsUnwritable}
	n.Gate.Boot.Value = facts.Last
	n.Gate.Needs.IsNotEnforced = n.Installation.Entry.Mode != "enforce"
	return nil
}
