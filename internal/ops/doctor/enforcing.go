package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// tolerable is how long holding may delay pods that would have worked.
const tolerable = 2 * time.Minute

// Enforcing says whether enforcing would have been safe, and on what evidence.
type Enforcing struct {
	// Safe is yes, no or unknown.
	Safe string `json:"safe"`
	Why  string `json:"why"`
	// Boots counts those that the log shows from their start.
	Boots            int   `json:"boots"`
	LongestEpisodeMs int64 `json:"longestEpisodeMs"`
	// FailedWhilePodsWorked are checks that would have held a pod which then got its network, and kept it.
	FailedWhilePodsWorked []string `json:"failedWhilePodsWorked"`
}

// String returns the answer as the report prints it.
func (v Enforcing) String() string {
	answer := strings.ToUpper(v.Safe[:1]) + v.Safe[1:]
	checks := cmp.Or(strings.Join(v.FailedWhilePodsWorked, ", "), "none")
	return fmt.Sprintf("Would enforcing have been safe? %s: %s. Boots seen: %d. Longest time not ready: %s. "+
		"Checks that failed while pods worked: %s.", answer, v.Why, v.Boots, ms(v.LongestEpisodeMs), checks)
}

// enforcingEvidence is what the log has shown so far. It fills in the figures of the answer.
type enforcingEvidence struct {
	Enforcing
	// isHarmful is whether a pod that worked would have been held for too long.
	isHarmful bool
	// hasUnknownLength is whether the node was once not ready, and no watcher saw for how long.
	hasUnknownLength bool
	// hasUntestedEpisode is whether a long episode let no pod through, so that it may have been a false alarm.
	hasUntestedEpisode bool
}

// enforcing returns the answer for the time since from.
func enforcing(n survey.Node, boots []*bootLog, from time.Time, isReadyNow bool) Enforcing {
	evidence := enforcingEvidence{Enforcing: Enforcing{FailedWhilePodsWorked: []string{}}}
	for _, b := range boots {
		if b.isKnown() && b.start.After(from) {
			evidence.Boots++
		}
		for _, e := range b.episodes {
			if !e.end.Before(from) {
				evidence.addEpisode(e)
			}
		}
		for _, w := range b.waits {
			if w.kind() == wouldHaveHeld && !w.end.Before(from) {
				evidence.addLetThrough(b, w, n.Pods.List)
			}
		}
	}
	answer := evidence.Enforcing
	answer.Safe, answer.Why = evidence.judge(isReadyNow)
	return answer
}

func (v *enforcingEvidence) addEpisode(e Episode) {
	v.LongestEpisodeMs = max(v.LongestEpisodeMs, e.DurationMs)
	if e.Kind != couldNotTell && e.isOpen {
		v.hasUnknownLength = true
	}
	letNoPodThrough := e.Kind == notReady || e.Kind == held
	if letNoPodThrough && e.length() > tolerable {
		v.hasUntestedEpisode = true
	}
}

// addLetThrough takes a pod that enforcing would have held. running are the node's pods now.
func (v *enforcingEvidence) addLetThrough(b *bootLog, w *podWait, running []survey.Pod) {
	episode := b.episodeOf(w)
	wasSeenWhole := episode != nil && !episode.LowerBound
	isSoonAfter := func(at time.Time) bool { return at.After(w.start) && at.Sub(w.start) <= tolerable }
	if !wasSeenWhole && !slices.ContainsFunc(b.readyAt, isSoonAfter) {
		v.hasUnknownLength = true
	}
	if !b.hasWorked(w, running) {
		return
	}
	v.FailedWhilePodsWorked = withName(v.FailedWhilePodsWorked, string(w.last.Check))
	if episode != nil && episode.length() > tolerable {
		v.isHarmful = true
	}
}

// hasWorked reports whether a pod that was let through got its network, and kept it.
func (b *bootLog) hasWorked(w *podWait, running []survey.Pod) bool {
	if w.pluginFailed || b.lostNetwork(w) || b.cutOff[w.pod] {
		return false
	}
	isCutOffNow := func(p survey.Pod) bool { return p.Sandbox == w.last.Container && WhyCutOff(p) != "" }
	return !slices.ContainsFunc(running, isCutOffNow)
}

// judge returns yes, no or unknown, and the reason for that answer.
func (v *enforcingEvidence) judge(isReadyNow bool) (safe, why string) {
	switch {
	case v.isHarmful:
		return "no", "pods that worked would have been held for over " + tolerable.String() +
			": fix the cause, or skip that check"
	case !isReadyNow:
		return "unknown", "the node is not ready now"
	case v.hasUnknownLength:
		return "unknown", "no watcher saw how long the node was not ready: run the watcher, and reboot the node"
	case v.hasUntestedEpisode:
		return "unknown", "the node was not ready for over " + tolerable.String() +
			" while no pod started, so that may have been a false alarm: see what failed then"
	case v.Boots == 0:
		return "unknown", "no boot was seen from its start: reboot the node with the service installed"
	}
	return "yes", "no pod that worked would have been held for over " + tolerable.String()
}
