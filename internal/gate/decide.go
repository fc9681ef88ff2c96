package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// A missing network or host endpoint that Calico's plugin can make again holds pods for so long.
const (
	// startUpTime is what the agent's start-up gets after its clean-up, with the node's address away for 25 s.
	startUpTime = 45 * time.Second
	// lateLossHold is for a loss after that. Whatever has deleted the network may be about to make it again.
	lateLossHold = 10 * time.Second
)

// Action is what a pod does next.
type Action int

// The actions.
const (
	Wait Action = iota
	Start
	GiveUp // ADD fails, and kubelet tries again
)

// Progress is how far one wait has got.
type Progress struct {
	TimeIsUp       bool
	EndedForReload bool             // the time is up early, because the runtime wants to reload its config
	StartsAnyway   bool             // the operator wants that when the time is up
	Failure        hnsready.Verdict // the latest that has held the pod in this wait
	LookTook       time.Duration
}

// Decision is what to do about a look.
type Decision struct {
	Action Action
	// Cause is why the node is not known to be ready. If it is ready, Cause passes and names no check.
	Cause hnsready.Verdict
	// Waived has a warning for each check that does not pass and yet holds no pod. It
	// has a failure if the real plugin will not mend the fault either, or has not.
	Waived Verdicts
}

// Decide says whether a pod starts, waits or gives up. It has every bounded hold, and
// every rule about a check that got no answer. It reads nothing: the time is in the look's History.
func Decide(l Look, p Progress) Decision {
	d := Decision{Cause: hnsready.Verdict{State: hnsready.Passes}}
	for _, v := range l.Verdicts {
		if v.Ready() || v.Reason == hnsready.NotChecked { // the check that it depends on decides
			continue
		}
		switch result, holds := l.Reading.weigh(v); {
		case !holds:
			d.Waived = append(d.Waived, result)
		case d.Cause.Ready(), d.Cause.Silent() && result.Failed():
			d.Cause = result
		}
	}
	isOnlySlow := false
	switch {
	case d.Cause.Ready():
		d.Action = Start
		return d
	case !p.TimeIsUp:
		return d
	case d.Cause.Silent() && p.failureStands(l, d.Cause):
		d.Cause = p.Failure
	case d.Cause.Silent():
		isOnlySlow = !p.EndedForReload && l.wasLastKnownGood()
	}
	if d.Action = GiveUp; p.StartsAnyway || isOnlySlow {
		d.Action = Start
	}
	return d
}

// weigh reports whether a check that does not pass holds pods, and what to tell of it.
func (r Reading) weigh(v hnsready.Verdict) (result hnsready.Verdict, holds bool) {
	switch {
	case v.Check == hnsready.CheckBoot:
		result, holds = r.weighLeftover(v)
	case r.usesHNS() && isLoss(v):
		result, holds = r.weighLoss(v)
	default:
		return v, true
	}
	return Named(result, v.Check, v.Expected), holds
}

// weighLeftover holds pods for [boot.MaxHold]. If the check got no answer, its last result for this network stands.
func (r Reading) weighLeftover(v hnsready.Verdict) (result hnsready.Verdict, holds bool) {
	h, id := r.History, r.PodNetwork().ID
	switch {
	case !v.Silent():
	case h.Hold.NetworkID == id:
		v = hnsready.Fail(hnsready.Leftover, r.title()+" was last found to be left over, and "+v.Seen, v.Remedy)
	case h.AcceptedID == id:
		return Warn(hnsready.NoAnswer, v.Seen+", but this network has passed before", v.Remedy), false
	default:
		return v, true
	}
	left := r.holdLeft()
	if left <= 0 {
		return Warn(hnsready.Leftover, v.Seen+"; the agent's start-up has not run, but pods are no longer held",
			"if it comes after all, it cuts off every pod on this network: look at "+r.lookAt()), false
	}
	until := h.Now.Add(left)
	v.Seen += "; pods are held for the agent's start-up, until " + until.UTC().Format(time.TimeOnly) + " UTC at most"
	return v, true
}

func (r Reading) holdLeft() time.Duration {
	switch h := r.History; {
	case h.Hold.IsFor(r.PodNetwork().ID, r.Cleanup):
		return boot.MaxHold - (h.Uptime - h.Hold.Since)
	case h.IsUnwritable: // the hold would never end
		return 0
	}
	return boot.MaxHold
}

// isLoss is for what the real plugin may make: a network that is missing or of another type, or the host's endpoint.
func isLoss(v hnsready.Verdict) bool {
	isMissing := v.Reason == hnsready.Missing || v.Reason == hnsready.Mismatch
	return isMissing && (v.Check == hnsready.CheckNetwork || v.Check == hnsready.CheckEndpoint)
}

// weighLoss holds pods until it is clear that nothing but the real plugin will make what is missing.
func (r Reading) weighLoss(v hnsready.Verdict) (result hnsready.Verdict, holds bool) {
	h, network, limit := r.History, r.PodNetwork(), r.holdForLoss()
	seen := fmt.Sprintf("%s, and that has lasted for %s, so ", v.Seen, limit)
	result = Warn(LeftToPlugin, seen+"the real plugin is left to make it",
		"see what deleted it; pods that were on a deleted network are cut off")
	switch {
	case r.Needs.MadeByADD && v.Reason == hnsready.Missing:
		return Warn(LeftToPlugin, v.Seen+", so the real plugin is left to make it",
			"no action is needed: the first pod's ADD makes it"), false
	case !r.Needs.RemadeByADD || h.LostFor < limit:
		return v, true
	case r.Needs.Type == hnsready.L2Bridge && network.Name != "" && !network.Is(hnsready.L2Bridge):
		// Under BGP, Calico's plugin replaces an overlay only if its subnet is wrong too. It still gets its chance.
		return hnsready.Fail(LeftToPlugin, seen+"pods are no longer held",
			"under BGP the real plugin attaches pods to it anyway: "+
				"drain the node, delete the network and restart "+r.Needs.Agent.Name), false
	case !h.Passed:
		result.Remedy = "the agent's start-up has not made it, or it was deleted since: look at " + r.lookAt()
	}
	if h.StillLost {
		result.State = hnsready.Fails
	}
	return result, false
}

func (r Reading) holdForLoss() time.Duration {
	switch c := r.Cleanup; {
	case c.State == boot.Over && c.Ago >= startUpTime:
		return lateLossHold
	case c.State == boot.Over, c.IsUnderWay(), !r.History.Passed: // the start-up is about to make it, or may still come
		return boot.MaxHold
	}
	return startUpTime // nothing shows whether a start-up is running
}

// failureStands reports whether an earlier failure of this wait is still the last that is known of its check.
func (p Progress) failureStands(l Look, silence hnsready.Verdict) bool {
	check, h := p.Failure.Check, l.Reading.History
	hasHNSHung := check == hnsready.CheckHNS && silence.Check == check && p.LookTook >= answer.Hang
	passedForAnotherPod := isOfNetwork(check) && check != hnsready.CheckHNS && h.Passed && h.Failed == ""
	return p.Failure.Failed() && !l.Of(check).Ready() && !hasHNSHung && !passedForAnotherPod
}

// wasLastKnownGood is for a look in which nothing fails, and something got no answer. The pod
// starts at its timeout if HNS has just shown the network, or if that has passed earlier in this boot.
func (l Look) wasLastKnownGood() bool {
	h := l.Reading.History
	hasExpired := h.FailedAgo >= boot.MaxHold || h.Failed == hnsready.CheckBoot && h.Uptime-h.Hold.Since >= boot.MaxHold
	if h.Failed != "" && !hasExpired && !l.Of(h.Failed).Ready() {
		return false
	}
	isOtherSilent := func(v hnsready.Verdict) bool { return v.Silent() && v.Check != hnsready.CheckHNS }
	return l.Of(hnsready.CheckHNS).Ready() ||
		h.Passed && !l.Reading.Cleanup.IsUnderWay() && !slices.ContainsFunc(l.Verdicts, isOtherSilent)
}

// Fault is what an operator should be told: the cause or, if there is none, a waived check that still fails.
func (d Decision) Fault() hnsready.Verdict {
	if waived := d.Waived.first(hnsready.Verdict.Failed); waived.Failed() && !d.Cause.Failed() {
		return waived
	}
	return d.Cause
}
