package gate

import (
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// timedLook is a look, and when it was taken.
type timedLook struct {
	Look
	began, ended time.Time
}

// decide returns the look that a wait ends on. That is its last, unless that timed out
// before it could judge the check that failed earlier. failure is zero if none did.
func decide(last, failure timedLook) (look Look, isOnlySlow bool) {
	silence, failed := last.Verdict(), failure.Verdict()
	if !silence.Silent() {
		return last.Look, false
	}
	pass, age := last.Reading.Pass, last.ended.Sub(failure.ended)
	passedSince := pass.Passed && pass.Uptime-pass.PassedAt < age
	isOutdated := last.Of(failed.Check).Ready() || passedSince && isOfNetwork(failed.Check)
	// A shorter silence of the same check only ran into the deadline.
	hasHung := silence.Check == failed.Check && last.ended.Sub(last.began) >= Grace/2
	switch {
	case !failed.Failed() || isOutdated || hasHung:
		return last.Look, last.hasEvidenceForNetwork()
	case last.began.Sub(failure.ended) <= maxTurn:
		return failure.Look, false
	}
	// The waiter has queued since, so that check may long have passed. Still no look has found the network ready.
	silence.Seen += fmt.Sprintf(", and the network was not ready %s ago", text.Round(age))
	return Look{Verdicts{silence}, last.Reading}, false
}

// hasEvidenceForNetwork reports whether HNS has just shown a good network or,
// if HNS itself is all that is silent, one has passed in this boot.
func (l Look) hasEvidenceForNetwork() bool {
	isGood, onlyHNSIsSilent := l.Of(CheckHNS).Ready(), true
	for _, v := range l.Verdicts {
		switch v.Check {
		case CheckHNS, CheckEndpoint:
		case CheckBoot: // it may be a leftover
			isGood = isGood && v.Ready()
		default:
			onlyHNSIsSilent = onlyHNSIsSilent && !v.Silent()
		}
	}
	return isGood || onlyHNSIsSilent && l.Reading.Pass.Passed && !l.Reading.Cleanup.IsUnderWay()
}
