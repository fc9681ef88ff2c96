package gate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// maxEvidenceRead is the most that a read of the state folder or of the clean-up's evidence gets.
const maxEvidenceRead = 3 * time.Second

// evidenceLimit returns the time for such a read, which leaves time for HNS.
func (r *reader) evidenceLimit() time.Duration {
	return min(r.limits.ForRead()/2, maxEvidenceRead)
}

// readCleanup must come before HNS is asked. Otherwise the clean-up
// could end in between, and vouch for a network that it has deleted.
func (r *reader) readCleanup(ctx context.Context) {
	if r.Needs.Cleanup == nil {
		return
	}
	// A read that is given up on goes on running, so it must not use r.
	machine := r.machine
	needs := r.Needs
	cleanup, err := answer.Within(ctx, r.evidenceLimit(), func() (boot.Cleanup, error) {
		return needs.Cleanup(machine, needs.BinDirs), nil
	})
	r.Cleanup = cleanup
	r.CleanupIsSilent = answer.IsSilence(err)
}

// readRecord reads the state file. The notes are read after it and written before
// it, so a file that another process has written in this boot is never seen without its note.
func (r *reader) readRecord(ctx context.Context) {
	if r.CleanupIsSilent || r.Boot.Asked {
		return
	}
	// A read that is given up on goes on running, so it must not use r.
	machine := r.machine
	network := r.Needs.Network
	r.Boot = answer.From(answer.Within(ctx, r.evidenceLimit(), func() (boot.Record, error) {
		return boot.ReadRecord(machine, network), nil
	}))
	r.History = boot.ReadHistory(machine, network)
}

// judgeBoot is the boot check, which package hnsready runs once it has found the network.
func (r *reader) judgeBoot(ctx context.Context, _ hnsready.Network) hnsready.Verdict {
	if r.machine != nil {
		r.readAdapters(ctx)
		r.readRecord(ctx)
	}
	return notLeftover(r.Reading)
}

func notLeftover(r Reading) hnsready.Verdict {
	const slowNode = "the node is overloaded, or its disk hangs"
	cleanup := r.lastKnownCleanup()
	switch {
	case cleanup.IsUnderWay():
		// A running start-up may delete any network, so no other answer is needed.
	case r.CleanupIsSilent:
		return noAnswer("looking for signs of the agent's start-up", slowNode)
	case cleanup.State != boot.Over && !r.Boot.Known():
		return noAnswer("reading the state folder", slowNode)
	}
	why := r.whyLeftover(cleanup)
	if why == "" {
		return hnsready.Pass("not a leftover")
	}
	// Without an address the start-up does not come, and the next checks say so.
	if r.onlyLinkLocal().IsValid() {
		return NotChecked
	}
	remedy := "the agent's start-up may delete it, which cuts off every pod on it: " +
		"if that does not come, look at " + r.lookAt()
	if cleanup.IsUnderWay() {
		return hnsready.Fail(hnsready.Leftover, fmt.Sprintf("%s may still be deleted: %s", r.title(), why), remedy)
	}
	seen := fmt.Sprintf("%s is left over from before this boot (%s)", r.title(), why)
	return hnsready.Fail(hnsready.Leftover, seen, remedy)
}

// whyLeftover returns why the network may still be deleted, or "" if it is there to stay.
func (r Reading) whyLeftover(cleanup boot.Cleanup) string {
	id := r.PodNetwork().ID
	notes := r.History.Notes
	record := r.Boot.Value
	switch {
	case cleanup.IsUnderWay():
		return cleanup.Why
	case cleanup.State == boot.Over:
		// The start-up has made the network, or has kept it.
		return ""
	case notes.AcceptedID == id:
		return ""
	case record.ID == id && record.Boot == r.History.Clock.BootedThen.UnixNano():
		// It was accepted in this boot, and the notes have been lost since.
		return ""
	case record.ID == id:
		return "it was in use in an earlier boot"
	case notes.FirstID != "" && notes.FirstID != id:
		// It has appeared in this boot, whatever an old marker says.
		return ""
	case cleanup.MayBeAbandoned && record.ID != "" && !record.Marker:
		// Nothing wrote the marker in the last boot either.
		return ""
	}
	return cleanup.Why
}

// lastKnownCleanup returns what the evidence says of the clean-up or, if that got no answer, what it last said.
// Once the clean-up of one start is known to be over it stays over, whatever becomes of the evidence.
func (r Reading) lastKnownCleanup() boot.Cleanup {
	noted := r.History.Notes.Cleanup
	noted.Ago = r.History.Clock.Uptime - r.History.Notes.OverAt
	if r.CleanupIsSilent {
		return noted
	}
	isSameStart := !r.Cleanup.Start.IsZero() && r.Cleanup.Start.Equal(noted.Start)
	if isSameStart && noted.State == boot.Over {
		return noted
	}
	return r.Cleanup
}

// lookAt names what does the agent's start-up.
func (r Reading) lookAt() string {
	return cmp.Or(r.lastKnownCleanup().LookAt, r.Needs.Agent.Name, "the network agent")
}
