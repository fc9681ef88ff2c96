package gate

import (
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Action is what a pod does next.
type Action int

const (
	// Wait takes another look after a pause.
	Wait Action = iota
	// Start runs the real plugin.
	Start
	// GiveUp fails the ADD, and kubelet tries again.
	GiveUp
)

// Progress is how far one wait has got.
type Progress struct {
	TimeIsUp bool
	// EndedForReload is set if the time is up early, because the runtime wants to reload its config.
	EndedForReload bool
	// StartsAnyway is set if the operator wants the pod started when the time is up.
	StartsAnyway bool
	// Failure is the latest failure that has held the pod in this wait, unless its check has passed since.
	Failure hnsready.Verdict
	// PluginHasRun is set for a look that follows the real plugin.
	PluginHasRun bool
}

// Decision is what to do about a look.
type Decision struct {
	Action Action
	// Cause is why the node is not known to be ready. If it is ready, Cause passes and names no check.
	Cause hnsready.Verdict
	// Waived has a verdict for each check that does not pass and yet holds no pod.
	// That is a warning, or a failure if the node cannot be called ready.
	Waived Verdicts

	// Notes take the place of those in the look's History.
	Notes boot.Notes
	// Record takes the place of the state file, unless it is zero.
	Record boot.Record
}

// Fault returns what an operator should be told: the cause or, if that is no failure, a waived check that still fails.
func (d Decision) Fault() hnsready.Verdict {
	waived := d.Waived.first(hnsready.Verdict.Failed)
	if waived.Failed() && !d.Cause.Failed() {
		return waived
	}
	return d.Cause
}

// step is one run of [Decide]. Its notes begin as the look has read them, and end as they are to be stored.
type step struct {
	look     Look
	progress Progress
	needs    Needs
	network  hnsready.Network
	cleanup  boot.Cleanup
	now      time.Duration
	notes    boot.Notes
}

// ruling is what follows from one verdict.
type ruling struct {
	// verdict is what to tell of the check.
	verdict hnsready.Verdict
	holds   bool
	// until is the uptime up to which a failure that holds pods stands, if its check gets no answer from now on.
	until time.Duration
}

// Decide says whether a pod starts, waits or gives up, and what to remember of the look. It reads and
// writes nothing: the notes and the time are in the look's History. docs/how-it-works.md has its rules.
func Decide(l Look, p Progress) Decision {
	s := step{
		look:     l,
		progress: p,
		needs:    l.Reading.Needs,
		network:  l.Reading.PodNetwork(),
		cleanup:  l.Reading.lastKnownCleanup(),
		now:      l.Reading.History.Clock.Uptime,
		notes:    l.Reading.History.Notes.Clone(),
	}
	s.noteCleanup()
	s.noteNetwork()
	s.noteLeftover()
	s.noteLoss()

	d := s.weighAll()
	if d.Cause.Ready() {
		s.noteReady()
		d.Action = Start
	} else if p.TimeIsUp {
		s.decideAtTimeout(&d)
	}

	d.Notes = l.Reading.History.Notes
	// The waiter whose answers were borrowed has noted them, and they may be out of date by now.
	if !l.isBorrowed() {
		d.Notes = s.notes
		d.Record = s.nextRecord()
	}
	return d
}

// weighAll returns a decision to wait, with its cause and what is waived. The cause
// is the first failure that holds pods or, without one, the first check that got no answer.
func (s *step) weighAll() Decision {
	d := Decision{Action: Wait, Cause: hnsready.Verdict{State: hnsready.Passes}}
	for _, v := range s.look.Verdicts {
		// A check that was not run leaves the decision to the one that it depends on.
		if v.Reason == hnsready.NotChecked {
			continue
		}
		r := s.weigh(v)
		r.verdict = Named(r.verdict, v.Check, v.Expected)
		s.noteResult(r)
		if v.Ready() {
			continue
		}
		switch {
		case !r.holds:
			d.Waived = append(d.Waived, r.verdict)
		case d.Cause.Ready():
			d.Cause = r.verdict
		case d.Cause.Silent() && r.verdict.Failed():
			d.Cause = r.verdict
		}
	}
	return d
}

func (s *step) weigh(v hnsready.Verdict) ruling {
	switch {
	case v.Ready():
		return ruling{verdict: v}
	case v.Check == hnsready.CheckBoot:
		return s.weighLeftover(v)
	case s.isLoss(v):
		return s.weighLoss(v)
	case s.isLeftToFirstPod(v):
		seen := v.Seen + ", so the real plugin is left to make it"
		return ruling{verdict: Warn(LeftToPlugin, seen, "no action is needed: the first pod's ADD makes it")}
	}
	return ruling{verdict: v, holds: true, until: s.now + maxSilence}
}

// decideAtTimeout ends the wait of a pod whose node is not known to be ready.
func (s *step) decideAtTimeout(d *Decision) {
	d.Action = GiveUp
	if s.progress.StartsAnyway {
		d.Action = Start
	}
	if !d.Cause.Silent() {
		return
	}
	// A wait that was cut short has not given the reads their time.
	if s.wasLastKnownGood() && !s.progress.EndedForReload {
		d.Action = Start
		return
	}
	// The deadline cuts a read short, and that says less than the failure before it.
	if s.progress.Failure.Failed() {
		d.Cause = s.progress.Failure
	}
}

// wasLastKnownGood reports whether pods could start by the last results of the checks that now get no answer.
func (s *step) wasLastKnownGood() bool {
	if s.notes.LastID == "" {
		// HNS has not answered in this boot, so nothing is known.
		return false
	}
	if s.awaitsCleanup() && s.leftoverHoldEnd() > s.now {
		return false
	}
	// A failure that the notes do not keep stands just for this wait.
	if failure := s.progress.Failure; failure.Failed() && !s.keepsFailure(failure) {
		return false
	}
	for _, until := range s.notes.Failing {
		if until > s.now {
			return false
		}
	}
	return true
}
