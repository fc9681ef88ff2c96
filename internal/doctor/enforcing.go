package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// startUp is how soon after a boot a line must come, for hnsgate to have seen the node start.
	startUp = 15 * time.Minute
	// tolerable is how long holding may delay pods that would have worked.
	tolerable = 2 * time.Minute
)

// Enforcing says whether that would have been safe, and on what evidence.
type Enforcing struct {
	Safe             string `json:"safe"` // yes, no or unknown
	Why              string `json:"why"`
	Boots            int    `json:"boots"`
	LongestEpisodeMs int64  `json:"longestEpisodeMs"`
	// FailedWhilePodsWorked are checks that would have held a pod which then got its network, and kept it.
	FailedWhilePodsWorked []string `json:"failedWhilePodsWorked"`
}

func enforcing(n survey.Node, episodes []Episode, from time.Time, isReadyNow bool) Enforcing {
	v := Enforcing{Boots: len(bootsOf(startUpLines(n.Log.Events), from)), FailedWhilePodsWorked: []string{}}
	isBroken := map[string]bool{} // by sandbox
	for _, e := range n.Log.Events {
		isBroken[e.Container] = isBroken[e.Container] || e.IsFailedADD() || e.Check == CutOff
	}
	for _, p := range n.Pods.List {
		isBroken[p.Sandbox] = isBroken[p.Sandbox] || WhyCutOff(p) != ""
	}
	var isHarmful, hasUnknownLength, hasUntestedEpisode bool
	for _, e := range episodes {
		v.LongestEpisodeMs = max(v.LongestEpisodeMs, e.DurationMs)
		hasUnknownLength = hasUnknownLength || e.Kind != unknownKind && e.LowerBound
		// Without pods that tried, a long one may have been a false alarm too.
		hasUntestedEpisode = hasUntestedEpisode || e.Kind == notReady && e.length() > tolerable
		for _, line := range e.letThrough {
			if !isBroken[line.Container] {
				v.FailedWhilePodsWorked = withName(v.FailedWhilePodsWorked, string(line.Check))
				isHarmful = isHarmful || e.length() > tolerable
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
		v.Safe, v.Why = "unknown", "the node has not booted with hnsgate installed: reboot it with the watcher set up"
	default:
		v.Safe, v.Why = "yes", "no pod that worked would have been held for over "+tolerable.String()
	}
	return v
}

// startUpLines returns the early lines of the boots before which hnsgate was installed. A line of an
// earlier boot shows that, unless the last one is from uninstall.
func startUpLines(events []eventlog.Event) (early []eventlog.Event) {
	var wasInstalled bool
	for i, e := range events {
		if i > 0 && !eventlog.SameBoot(events[i-1].Boot, e.Boot) {
			wasInstalled = events[i-1].Verb != "uninstall"
		}
		if wasInstalled && e.Time.Sub(e.Boot) <= startUp {
			early = append(early, e)
		}
	}
	return early
}

func (v Enforcing) String() string {
	return fmt.Sprintf("Would enforcing have been safe? %s: %s. Boots seen: %d. Longest time not ready: %s. "+
		"Checks that failed while pods worked: %s.", strings.ToUpper(v.Safe[:1])+v.Safe[1:], v.Why, v.Boots,
		text.Round(time.Duration(v.LongestEpisodeMs)*time.Millisecond),
		cmp.Or(strings.Join(v.FailedWhilePodsWorked, ", "), "none"))
}
