package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Boot is what the gate has saved and what it has cost in one boot. It counts pods, not their tries.
type Boot struct {
	Start time.Time `json:"start"`
	Mode  string    `json:"mode"`
	// NotReadyMs is how long the watcher saw the node not ready.
	NotReadyMs    int64 `json:"notReadyMs"`
	Held          int   `json:"held"`
	LongestHeldMs int64 `json:"longestHeldMs"`
	TotalHeldMs   int64 `json:"totalHeldMs"`
	WouldHaveHeld int   `json:"wouldHaveHeld"`
	// Saved are the pods that would have joined a network, and were held until it was deleted. It is an estimate:
	// the log does not show how long the real plugin would have taken to put a pod on that network.
	Saved int `json:"saved"`
	// CutOff are the pods that were let onto such a network, and all that the watcher found cut off.
	CutOff   int `json:"cutOff"`
	Repaired int `json:"repaired"`

	// wouldHaveSaved are the pods in CutOff that enforcing would have held until the network was deleted.
	wouldHaveSaved int
}

// summary returns the figures of the boot.
func (b *bootLog) summary() Boot {
	s := Boot{
		Start:    b.start.UTC().Round(time.Second),
		Mode:     cmp.Or(b.mode, "unknown"),
		Repaired: len(b.repaired),
	}
	for _, e := range b.episodes {
		if e.Kind != couldNotTell {
			s.NotReadyMs += e.DurationMs
		}
	}
	b.countHeld(&s)
	b.countLetThrough(&s)
	return s
}

// countHeld sets the figures of the pods that were held.
func (b *bootLog) countHeld(s *Boot) {
	pods := podSet{}
	saved := podSet{}
	for _, w := range b.waits {
		if w.kind() != held {
			continue
		}
		pods[w.pod] = true
		s.TotalHeldMs += w.length().Milliseconds()
		s.LongestHeldMs = max(s.LongestHeldMs, w.length().Milliseconds())
		if b.wasSaved(w) {
			saved[w.pod] = true
		}
	}
	s.Held = len(pods)
	s.Saved = len(saved)
}

// wasSaved reports whether a pod was still held when the network that it would have joined was deleted.
func (b *bootLog) wasSaved(w *podWait) bool {
	return b.lostNetwork(w) && w.last.Msg != eventlog.Delegated && !b.deletedBy[w.network].After(w.end)
}

// countLetThrough sets the figures of the pods that were let through while observing, and of those that were cut off.
func (b *bootLog) countLetThrough(s *Boot) {
	pods := podSet{}
	savable := podSet{}
	cutOff := maps.Clone(b.cutOff)
	for _, w := range b.waits {
		if w.kind() != wouldHaveHeld {
			continue
		}
		pods[w.pod] = true
		// After a longer time the pod may have ended. If it has not, the watcher finds it.
		lostNetworkSoon := b.lostNetwork(w) && b.deletedBy[w.network].Sub(w.end) <= boot.MaxHold
		if !lostNetworkSoon {
			continue
		}
		cutOff[w.pod] = true
		// Only these two checks go on failing until the network is deleted.
		if w.last.Check == hnsready.CheckBoot || w.last.Check == hnsready.CheckSubnet {
			savable[w.pod] = true
		}
	}
	s.WouldHaveHeld = len(pods)
	s.CutOff = len(cutOff)
	s.wouldHaveSaved = len(savable)
}

// doubt returns why the gate may have gained more in this boot than its figures show, or "".
func (b *bootLog) doubt() string {
	metHalfBuilt := func(w *podWait) bool { return w.metHalfBuilt }
	mayHaveBeenSaved := func(w *podWait) bool { return b.lostNetwork(w) && w.last.Msg != eventlog.Ready }
	switch {
	case b.hasOldLines || b.start.IsZero():
		return "a part of the log is from an earlier release, which did not record that"
	case slices.ContainsFunc(b.waits, metHalfBuilt):
		return "pods came while the network was half built, and nothing shows whether they would have worked on it"
	case slices.ContainsFunc(b.waits, mayHaveBeenSaved):
		return "a network was deleted after pods had come, and nothing shows whether holding keeps them from it"
	case !b.isKnown():
		return "the gate was absent or unwatched at the start of a boot"
	}
	return ""
}

// bootsText returns a table with a line for each boot, and then what they come to.
func bootsText(boots []Boot, doubt string) string {
	var out strings.Builder
	const row = "  %-19s  %-7s  %9v  %4v  %7v  %8v  %15v  %16v  %7v  %8v\n"
	fmt.Fprintf(&out, row, "start", "mode", "not ready", "held", "longest",
		"in all", "would have held", "saved (estimate)", "cut off", "repaired")
	var all Boot
	for _, b := range boots {
		fmt.Fprintf(&out, row, timeOf(b.Start), text.Printable(b.Mode), ms(b.NotReadyMs), b.Held, ms(b.LongestHeldMs),
			ms(b.TotalHeldMs), b.WouldHaveHeld, b.Saved, b.CutOff, b.Repaired)
		all.Held += b.Held
		all.TotalHeldMs += b.TotalHeldMs
		all.Saved += b.Saved
		all.wouldHaveSaved += b.wouldHaveSaved
	}
	sum := fmt.Sprintf("%s. It has held %s, for %s in all.", gainOf(all, doubt), countPods(all.Held), ms(all.TotalHeldMs))
	fmt.Fprintf(&out, "  %s\n", wrap(sum, 2))
	return out.String()
}

// gainOf says what the gate has gained, by the sum of the boots' figures.
func gainOf(all Boot, doubt string) string {
	const estimate = ", by an estimate that can be too high or too low"
	switch {
	case all.Saved > 0:
		return "The gate has saved " + countPods(all.Saved) + estimate
	case all.wouldHaveSaved > 0:
		return "Enforcing would have saved " + countPods(all.wouldHaveSaved) + " from being cut off" + estimate
	case doubt != "":
		return "The log cannot tell whether the gate has gained anything: " + doubt
	}
	return "The gate has gained nothing here: no pod needed it"
}

func countPods(n int) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprint(n, " pods")
}

// ms returns so many milliseconds, rounded for people.
func ms(n int64) time.Duration {
	return text.Round(time.Duration(n) * time.Millisecond)
}
