package gate

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// These bound the holds, together with [boot.MaxHold].
const (
	// startUpTime is what the agent's start-up gets after its clean-up, with the node's address away for 25 s.
	startUpTime = 45 * time.Second
	// lateLossHold is for a loss after that. Whatever has deleted the network may be about to make it again.
	lateLossHold = 10 * time.Second
	// maxSilence is how long a failure stands while its check gets no answer. It may have been mended long since.
	maxSilence = 10 * time.Minute
	// maxUnseen is how long a loss is remembered without a look. kubelet gives up
	// on a sandbox after 4 minutes, so the tries of a held pod are closer together than this.
	maxUnseen = 5 * time.Minute
)

// awaitsCleanup reports whether a start-up is running that may delete whatever network there is.
func (s *step) awaitsCleanup() bool {
	return s.cleanup.IsUnderWay() && !s.needs.Skips(hnsready.CheckBoot)
}

// leftoverHoldEnd returns the uptime at which pods are no longer held for the clean-up.
func (s *step) leftoverHoldEnd() time.Duration {
	return s.notes.Hold.Since + boot.MaxHold
}

// weighLeftover holds pods for [boot.MaxHold]. If the check got no answer, its last result for this network stands.
func (s *step) weighLeftover(v hnsready.Verdict) ruling {
	if v.Silent() {
		switch s.network.ID {
		case s.notes.Hold.NetworkID:
			v.State = hnsready.Fails
			v.Reason = hnsready.Leftover
			v.Seen = s.look.Reading.title() + " was last found to be left over, and " + v.Seen
		case s.notes.AcceptedID:
			return ruling{verdict: Warn(hnsready.NoAnswer, v.Seen+", but this network has passed before", v.Remedy)}
		default:
			return ruling{verdict: v, holds: true}
		}
	}

	end := s.leftoverHoldEnd()
	if end <= s.now {
		seen := v.Seen + "; the agent's start-up has not run" + s.ifEnforcing(", but pods are no longer held")
		remedy := "if it comes after all, it cuts off every pod on this network: look at " + s.look.Reading.lookAt()
		return ruling{verdict: Warn(hnsready.Leftover, seen, remedy)}
	}
	endTime := s.look.Reading.History.Clock.BootedNow.Add(end).UTC().Format(time.TimeOnly)
	v.Seen += s.ifEnforcing("; pods are held for the agent's start-up, until " + endTime + " UTC at most")
	return ruling{verdict: v, holds: true, until: end}
}

// ifEnforcing returns words about held pods, or nothing on a node where they would not be true.
func (s *step) ifEnforcing(words string) string {
	if s.needs.IsNotEnforced {
		return ""
	}
	return words
}

// lacksHNSObject reports whether v finds that HNS has no such network, or no host endpoint on it.
func (s *step) lacksHNSObject(v hnsready.Verdict) bool {
	isOfObject := v.Check == hnsready.CheckNetwork || v.Check == hnsready.CheckEndpoint
	return s.look.Reading.HasHNS && isOfObject && v.Reason == hnsready.Missing
}

// isLeftToFirstPod reports whether v misses what no start-up makes. Waiting for that would never end.
func (s *step) isLeftToFirstPod(v hnsready.Verdict) bool {
	return s.needs.MadeByADD && s.lacksHNSObject(v)
}

// isLoss reports whether v misses what the start-up makes, and after that only the real plugin.
// A network of the wrong type counts as missing.
func (s *step) isLoss(v hnsready.Verdict) bool {
	hasWrongType := v.Check == hnsready.CheckNetwork && v.Reason == hnsready.Mismatch
	return s.needs.RemadeByADD && (s.lacksHNSObject(v) || hasWrongType)
}

// lossHoldEnd returns the uptime at which it is clear that nothing but the real plugin will make what is missing.
func (s *step) lossHoldEnd() time.Duration {
	first := s.notes.Loss.First
	// A new start of the agent gets its time, however old the loss is.
	longest := max(first+boot.MaxHold, s.leftoverHoldEnd())
	switch {
	case s.cleanup.State == boot.Over:
		startUpEnd := s.now - s.cleanup.Ago + startUpTime
		return min(max(first+lateLossHold, startUpEnd), longest)
	case s.cleanup.IsUnderWay(), !s.notes.Passed:
		// The start-up is running, or may still come.
		return longest
	}
	// Nothing shows whether a start-up is running, so it gets the time that one takes.
	return first + startUpTime
}

// weighLoss holds pods for a time, and then leaves the loss to the real plugin.
func (s *step) weighLoss(v hnsready.Verdict) ruling {
	if end := s.lossHoldEnd(); end > s.now {
		return ruling{verdict: v, holds: true, until: end}
	}
	seen := v.Seen
	if !s.look.Reading.History.IsUnwritable {
		seen += fmt.Sprintf(", and that has lasted for %s", text.Round(s.now-s.notes.Loss.First))
	}

	// Under BGP, Calico's plugin replaces an overlay only if its subnet is wrong too. It still gets its chance.
	if s.needs.Type == hnsready.L2Bridge && v.Reason == hnsready.Mismatch {
		remedy := "under BGP the real plugin attaches pods to it anyway: " +
			"drain the node, delete the network and restart " + s.needs.Agent.Name
		return ruling{verdict: hnsready.Fail(LeftToPlugin, seen+s.ifEnforcing(", so pods are no longer held"), remedy)}
	}

	seen += ", so the real plugin is left to make it"
	if !s.notes.Passed {
		remedy := "the agent's start-up has not made it, or it was deleted since: look at " + s.look.Reading.lookAt()
		return ruling{verdict: hnsready.Fail(LeftToPlugin, seen, remedy)}
	}
	const remedy = "see what deleted it; pods that were on a deleted network are cut off"
	if s.notes.Loss.OutlastedPlugin {
		return ruling{verdict: hnsready.Fail(LeftToPlugin, seen, remedy)}
	}
	return ruling{verdict: Warn(LeftToPlugin, seen, remedy)}
}
