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

// Enforcing says whether that would have been safe, and on what evidence.
type Enforcing struct {
	Safe             string `json:"safe"` // yes, no or unknown
	Why              string `json:"why"`
	Boots            int    `json:"boots"`
	LongestEpisodeMs int64  `json:"longestEpisodeMs"`
	// FailedWhilePodsWorked are checks that would have held a pod which then got its network, and kept it.
	FailedWhilePodsWorked []string `json:"failedWhilePodsWorked"`
}

func (v Enforcing) String() string {
	return fmt.Sprintf("Would enforcing have been safe? %s: %s. Boots seen: %d. Longest time not ready: %s. "+
		"Checks that failed while pods worked: %s.", strings.ToUpper(v.Safe[:1])+v.Safe[1:], v.Why, v.Boots,
		ms(v.LongestEpisodeMs), cmp.Or(strings.Join(v.FailedWhilePodsWorked, ", "), "none"))
}

func enforcing(n survey.Node, boots []*bootLog, from time.Time, isReadyNow bool) Enforcing {
	v := Enforcing{FailedWhilePodsWorked: []string{}}
	var isHarmful, hasUnknownLength, hasUntestedEpisode bool
	for _, b := range boots {
		if b.isKnown() && b.start.After(from) {
			v.Boots++
		}
		for _, e := range b.episodes {
			if !e.end.Before(from) {
				v.LongestEpisodeMs = max(v.LongestEpisodeMs, e.DurationMs)
				hasUnknownLength = hasUnknownLength || e.Kind != unknownKind && e.isOpen
				// Without pods that were let through, a long one may have been a false alarm too.
				hasUntestedEpisode = hasUntestedEpisode || (e.Kind == notReady || e.Kind == held) && e.length() > tolerable
			}
		}
		for _, w := range b.waits {
			if w.kind() != wouldHaveHeld || w.end.Before(from) {
				continue
			}
			e := b.episodeOf(w)
			wasSoonReady := func(at time.Time) bool { return at.After(w.start) && at.Sub(w.start) <= tolerable }
			hasUnknownLength = hasUnknownLength || (e == nil || e.LowerBound) && !slices.ContainsFunc(b.readyAt, wasSoonReady)
			isCutOff := func(p survey.Pod) bool { return p.Sandbox == w.last.Container && WhyCutOff(p) != "" }
			if !w.failed && !b.lostNetwork(w) && !b.cutOff[w.pod] && !slices.ContainsFunc(n.Pods.List, isCutOff) {
				v.FailedWhilePodsWorked = withName(v.FailedWhilePodsWorked, string(w.last.Check))
				isHarmful = isHarmful || e != nil && e.length() > tolerable
			}
		}
	}
	switch {
	case isHarmful:
		v.Safe, v.Why = "no", "pods that worked would have been held for over "+tolerable.String()+
			": fix the cause, or skip that check"
	case !isReadyNow:
		v.Safe, v.Why = "unknown", "the node is not ready now"
	case hasUnknownLength:
		v.Safe, v.Why = "unknown", "no watcher saw how long the node was not ready: run the watcher, and reboot the node"
	case hasUntestedEpisode:
		v.Safe, v.Why = "unknown", "the node was not ready for over "+tolerable.String()+
			" while no pod started, so that may have been a false alarm: see what failed then"
	case v.Boots == 0:
		v.Safe, v.Why = "unknown", "no boot was seen from its start: reboot the node with the service installed"
	default:
		v.Safe, v.Why = "yes", "no pod that worked would have been held for over "+tolerable.String()
	}
	return v
}
