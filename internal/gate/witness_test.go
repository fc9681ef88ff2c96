package gate_test

import (
	"strings"
	"time"
)

// witness knows what each look of the search has shown, and what the manual says must follow.
// A time that is named "until" is 0 if there is nothing to hold pods for.
type witness struct {
	hasHNSAnswered bool
	hasPassed      bool
	// networkID is what HNS last showed. It is empty if that was no network.
	networkID string

	// isDown is whether the latest look got an error from HNS.
	isDown bool
	// A failure that has no bounded hold stands for 10 minutes after it was last seen.
	unboundUntil time.Duration

	// start, isCleanedUp and cleanedUpAt are what the evidence last showed of the agent.
	start       int64
	isCleanedUp bool
	cleanedUpAt time.Duration
	// leftoverID is the network whose last result was that it is left over.
	leftoverID     string
	leftoverStands bool
	cleanUpUntil   time.Duration

	loss      seenLoss
	lossUntil time.Duration
}

// seenLoss is one time without the network or the host's endpoint.
type seenLoss struct {
	isOpen       bool
	firstSign    time.Duration
	lastLook     time.Duration
	wasTimedAnew bool
	// wasLetThrough is whether a pod has started in spite of it, under this start of the agent.
	wasLetThrough bool
}

// reasonToHold returns why no pod may start now, or "".
func (w witness) reasonToHold(now time.Duration) string {
	switch {
	case !w.hasHNSAnswered:
		return "HNS has never answered"
	case w.isDown:
		return "HNS is down"
	case now < w.unboundUntil:
		return "the network was last seen without a management IP"
	case now < w.cleanUpUntil && w.isStartUpRunning():
		return "a start-up is running"
	case now < w.cleanUpUntil && w.leftoverStands:
		return "the network was last found to be left over"
	case now < w.lossUntil:
		return "the hold for a loss has not run out"
	}
	return ""
}

func (w witness) isStartUpRunning() bool {
	return w.start > 0 && !w.isCleanedUp
}

func (w witness) hasLossHoldComeBack(now time.Duration) bool {
	return w.loss.wasLetThrough && now < w.lossUntil
}

func (w *witness) seePodStart() {
	if w.lossUntil > 0 {
		w.loss.wasLetThrough = true
		return
	}
	w.hasPassed = true
}

// see takes in a look with these facts.
func (w *witness) see(truth world, words string) {
	has := func(fact string) bool { return strings.Contains(words, fact) }
	now := truth.now
	if !has("slow-evidence") {
		w.seeAgent(truth)
	}
	if now-w.loss.lastLook > 5*time.Minute {
		w.loss = seenLoss{}
	}

	w.isDown = has("hns-down")
	switch {
	case has("slow-hns"):
		w.loss.lastLook = now
		return
	case w.isDown:
		return
	case has("no-network"):
		w.seeNetwork("")
		w.seeLoss(now)
		return
	}
	w.seeNetwork(truth.networkID)
	w.seeWhetherLeftOver(truth, has("slow-evidence"), has("slow-state"))
	w.unboundUntil = 0
	if has("unbound") {
		w.unboundUntil = now + 10*time.Minute
	}
	switch {
	case has("slow-endpoint"):
		w.loss.lastLook = now
	case has("no-endpoint"):
		w.seeLoss(now)
	default:
		w.loss = seenLoss{}
		w.lossUntil = 0
	}
}

func (w *witness) seeAgent(truth world) {
	isNewStart := truth.start != w.start
	if isNewStart {
		w.loss.wasLetThrough = false
	}
	if isNewStart && !truth.isCleanedUp {
		w.cleanUpUntil = truth.now + 10*time.Minute
	}
	if truth.isCleanedUp && (isNewStart || !w.isCleanedUp) {
		w.cleanedUpAt = truth.now
	}
	w.start = truth.start
	w.isCleanedUp = truth.isCleanedUp
}

// seeNetwork takes in an answer of HNS. What was known of one network says nothing of the next.
func (w *witness) seeNetwork(id string) {
	if id != w.networkID {
		w.unboundUntil = 0
		w.lossUntil = 0
		w.leftoverStands = false
	}
	w.networkID = id
	w.hasHNSAnswered = true
}

func (w *witness) seeWhetherLeftOver(truth world, isEvidenceSlow, isStateSlow bool) {
	switch {
	case w.isStartUpRunning():
		w.leftoverID = w.networkID
	case isEvidenceSlow, isStateSlow && !w.isCleanedUp:
		// The last result for this network stands.
	case w.isCleanedUp || w.networkID != truth.oldID:
		w.leftoverID = ""
	case w.leftoverID != w.networkID:
		w.leftoverID = w.networkID
		w.loss.wasLetThrough = false
		w.cleanUpUntil = truth.now + 10*time.Minute
	}
	w.leftoverStands = w.leftoverID == w.networkID
}

// seeLoss follows the manual's table of how long a loss holds pods.
func (w *witness) seeLoss(now time.Duration) {
	if !w.loss.isOpen {
		w.loss = seenLoss{isOpen: true, firstSign: now}
	} else if now-w.loss.lastLook > 45*time.Second && !w.loss.wasTimedAnew {
		w.loss = seenLoss{isOpen: true, firstSign: now, wasTimedAnew: true}
	}
	w.loss.lastLook = now

	longest := max(w.loss.firstSign+10*time.Minute, w.cleanUpUntil)
	switch {
	case w.isCleanedUp:
		w.lossUntil = max(w.loss.firstSign+10*time.Second, w.cleanedUpAt+45*time.Second)
		w.lossUntil = min(w.lossUntil, longest)
	case w.hasPassed && !w.isStartUpRunning():
		w.lossUntil = w.loss.firstSign + 45*time.Second
	default:
		w.lossUntil = longest
	}
}
