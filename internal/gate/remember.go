package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// This file is the part of [Decide] that makes the next notes. It says when each clock starts and stops.

// noteCleanup notes the evidence of the clean-up. The hold for a
// running start-up begins at its first sign, even if HNS does not answer.
func (s *step) noteCleanup() {
	last := s.notes.Cleanup
	wasOver := last.State == boot.Over && last.Start.Equal(s.cleanup.Start)
	if s.cleanup.State == boot.Over && !wasOver {
		s.notes.OverAt = s.now - s.cleanup.Ago
		if s.notes.Hold.NetworkID != "" && s.notes.AcceptedID == "" {
			// Pods have had only a leftover, which says nothing of what the start-up makes.
			s.notes.Passed = false
		}
	}
	s.notes.Cleanup = s.cleanup
	s.notes.Cleanup.Ago = 0

	if s.awaitsCleanup() && !s.notes.Hold.Start.Equal(s.cleanup.Start) {
		s.notes.Hold.Start = s.cleanup.Start
		s.notes.Hold.Since = s.leftoverHoldBegin()
	}
}

// leftoverHoldBegin returns the time from which a new hold for the clean-up counts.
func (s *step) leftoverHoldBegin() time.Duration {
	if s.look.Reading.History.IsUnwritable {
		// Each look would begin the hold again, so it counts as having run out.
		return s.now - boot.MaxHold
	}
	return s.now
}

// noteNetwork notes which network HNS has shown.
func (s *step) noteNetwork() {
	answers := s.look.Reading.Network
	if !answers.Networks.Known() {
		return
	}
	id := cmp.Or(s.network.ID, boot.NoNetwork)
	if s.notes.FirstID == "" && !answers.IsUnconfirmed {
		s.notes.FirstID = id
	}
	if s.notes.LastID != id {
		// The failures were those of another network.
		clear(s.notes.Failing)
	}
	s.notes.LastID = id
}

// noteLeftover notes the result of the boot check. Without a running start-up, each leftover gets a hold of its own.
func (s *step) noteLeftover() {
	v := s.look.Of(hnsready.CheckBoot)
	if v.Ready() {
		s.notes.AcceptedID = s.network.ID
		s.notes.Hold.NetworkID = ""
	}
	if v.Failed() {
		if !s.awaitsCleanup() && s.notes.Hold.NetworkID != s.network.ID {
			s.notes.Hold.Since = s.leftoverHoldBegin()
		}
		s.notes.Hold.NetworkID = s.network.ID
	}
}

// noteLoss starts the clock of a loss, keeps it going or stops it. A loss also ends when the node is ready.
func (s *step) noteLoss() {
	if s.notes.Loss != nil && s.now-s.notes.Loss.Last > maxUnseen {
		s.notes.Loss = nil
	}
	switch {
	case s.hasLoss():
		loss := s.currentLoss()
		loss.Last = s.now
		if s.progress.PluginHasRun {
			loss.OutlastedPlugin = true
		}
		s.notes.Loss = &loss
	case s.look.Of(hnsready.CheckEndpoint).Ready():
		s.notes.Loss = nil
	case s.notes.Loss != nil && slices.ContainsFunc(s.look.Verdicts, hnsready.Verdict.Silent):
		// The last known result stands, so this is still the same loss.
		s.notes.Loss.Last = s.now
	}
}

func (s *step) hasLoss() bool {
	return slices.ContainsFunc(s.look.Verdicts, s.isLoss)
}

// currentLoss returns the loss that this look has found.
func (s *step) currentLoss() boot.Loss {
	if s.look.Reading.History.IsUnwritable {
		// Each look would begin the hold again, so it counts from the boot.
		return boot.Loss{First: 0}
	}
	if s.notes.Loss == nil {
		return boot.Loss{First: s.now}
	}
	loss := *s.notes.Loss
	// While nobody looked, a start-up may have made the network, and then this is a second loss.
	// That is assumed only once, or looks that are far apart would never see the hold end.
	mayBeAnother := s.now-loss.Last > startUpTime && !s.progress.PluginHasRun
	if mayBeAnother && !loss.WasTimedAnew && !loss.OutlastedPlugin {
		return boot.Loss{First: s.now, WasTimedAnew: true}
	}
	return loss
}

// noteResult keeps the last known result of a check of the network. One that got no answer changes nothing.
func (s *step) noteResult(r ruling) {
	check := r.verdict.Check
	if !r.holds {
		delete(s.notes.Failing, check)
		return
	}
	if r.verdict.Failed() && s.keepsFailure(r.verdict) {
		s.notes.Failing[check] = r.until
	}
}

// keepsFailure reports whether the notes tell later pods of this failure. They have
// only what was seen of the network, and a query that gave an error has seen nothing.
func (s *step) keepsFailure(v hnsready.Verdict) bool {
	return isOfNetwork(v.Check) && v.Reason != hnsready.Unreadable && !s.look.Reading.History.IsUnwritable
}

// noteReady notes a look that lets pods start. If it leaves a loss to the real plugin, the network has not passed.
func (s *step) noteReady() {
	// A failure that is left is that of a check which no longer runs.
	clear(s.notes.Failing)
	if s.hasLoss() {
		return
	}
	s.notes.Loss = nil
	if s.network.ID != "" {
		s.notes.Passed = true
	}
}

// nextRecord returns what the state file should have, or zero to leave it alone.
// The file names a network once pods may use it, so that the next boot knows it for a leftover.
func (s *step) nextRecord() boot.Record {
	r := s.look.Reading
	// Without notes nothing would end the next boot's hold.
	if !r.Boot.Known() || r.History.IsUnwritable {
		return boot.Record{}
	}
	next := boot.Record{ID: s.network.ID, Marker: s.cleanup.State == boot.Over}
	v := s.look.Of(hnsready.CheckBoot)
	switch {
	case v.Ready():
		next.Boot = r.History.Clock.BootedThen.UnixNano()
	case s.leftoverHoldEnd() > s.now, !v.Failed():
		return boot.Record{}
	case r.Boot.Value.ID == s.network.ID:
		// The file already says that this network is of an earlier boot.
		return boot.Record{}
	}
	if next == r.Boot.Value {
		return boot.Record{}
	}
	return next
}
