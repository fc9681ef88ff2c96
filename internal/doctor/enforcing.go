package doctor

import (
	"cmp"
	"fmt"
	"slices"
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
	early := slices.DeleteFunc(slices.Clone(n.Log.Events), func(e eventlog.Event) bool {
		return e.Time.Sub(e.Boot) > startUp
	})
	v := Enforcing{Boots: len(bootsOf(early, from)), FailedWhilePodsWorked: []string{}}
	isBroken := map[string]bool{} // by sandbox
	for _, e := range n.Log.Events {
		isBroken[e.Container] = isBroken[e.Container] || e.IsFailedADD() || e.Check == CutOff
	}
	for _, p := range n.Pods.List {
		isBroken[p.Sandbox] = isBroken[p.Sandbox] || WhyCutOff(p) != ""
	}
	var isHarmful, isUnsure bool
	for _, e := range episodes {
		v.LongestEpisodeMs = max(v.LongestEpisodeMs, e.DurationMs)
		// Without pods that tried, a long one may have been a false alarm too.
		isUnsure = isUnsure || e.Kind != couldNotTell && (e.LowerBound || e.Kind == notReady && e.length() > tolerable)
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
			": mend the cause, or skip that check"
	case !isReadyNow:
		v.Safe, v.Why = "unknown", "the node is not ready now"
	case isUnsure:
		v.Safe, v.Why = "unknown", "an episode's length is only a lower bound, or a long one met no pod"
	case v.Boots == 0:
		v.Safe, v.Why = "unknown", "hnsgate has seen no boot in this time: reboot the node with the watcher running"
	default:
		v.Safe, v.Why = "yes", "no pod that worked would have been held for over "+tolerable.String()
	}
	return v
}

func (v Enforcing) String() string {
	return fmt.Sprintf("Would enforcing have been safe? %s: %s. Boots seen: %d. Longest episode: %s. "+
		"Checks that failed while pods worked: %s.", strings.ToUpper(v.Safe[:1])+v.Safe[1:], v.Why, v.Boots,
		text.Round(time.Duration(v.LongestEpisodeMs)*time.Millisecond),
		cmp.Or(strings.Join(v.FailedWhilePodsWorked, ", "), "none"))
}
