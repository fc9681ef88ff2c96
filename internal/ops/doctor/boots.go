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
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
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

	wouldHaveSaved int
}

func (b *bootLog) summary() Boot {
	s := Boot{Start: b.start.UTC().Round(time.Second), Mode: cmp.Or(b.mode, "unknown"), Repaired: len(b.repaired)}
	for _, e := range b.episodes {
		if e.Kind != unknownKind {
			s.NotReadyMs += e.DurationMs
		}
	}
	heldPods, observed, saved, savable, cutOff := set{}, set{}, set{}, set{}, maps.Clone(b.cutOff)
	for _, w := range b.waits {
		switch w.kind() {
		case held:
			heldPods[w.pod] = true
			s.TotalHeldMs += w.length().Milliseconds()
			s.LongestHeldMs = max(s.LongestHeldMs, w.length().Milliseconds())
			if b.wasSaved(w) {
				saved[w.pod] = true
			}
		case wouldHaveHeld:
			observed[w.pod] = true
			// After a longer time the pod may have ended. If it has not, the watcher finds it.
			if b.lostNetwork(w) && b.deletedBy[w.network].Sub(w.end) <= boot.MaxHold {
				cutOff[w.pod] = true
				if w.last.Check == hnsready.CheckBoot || w.last.Check == hnsready.CheckSubnet { // these last until then
					savable[w.pod] = true
				}
			}
		}
	}
	s.Held, s.WouldHaveHeld, s.Saved, s.CutOff = len(heldPods), len(observed), len(saved), len(cutOff)
	s.wouldHaveSaved = len(savable)
	return s
}

type set = map[string]bool

// wasSaved reports whether a pod was still held when the network that it would have joined was deleted.
func (b *bootLog) wasSaved(w *podWait) bool {
	return b.lostNetwork(w) && w.last.Msg != eventlog.Delegated && !b.deletedBy[w.network].After(w.end)
}

// doubt returns why the gate may have gained more in this boot than its figures show, or "".
func (b *bootLog) doubt() string {
	switch {
	case b.isOld || b.start.IsZero():
		return "a part of the log is from an earlier release, which did not record that"
	case slices.ContainsFunc(b.waits, func(w *podWait) bool { return w.metHalfBuilt }):
		return "pods came while the network was half built, and nothing shows whether they would have worked on it"
	case slices.ContainsFunc(b.waits, func(w *podWait) bool { return b.lostNetwork(w) && w.last.Msg != eventlog.Ready }):
		return "a network was deleted after pods had come, and nothing shows whether holding keeps them from it"
	case !b.isKnown():
		return "the gate was absent or unwatched at the start of a boot"
	}
	return ""
}

// bootsText has a line for each boot, and then says what they come to.
func bootsText(boots []Boot, doubt string) string {
	var out strings.Builder
	const row = "  %-19s  %-7s  %9v  %4v  %7v  %8v  %15v  %16v  %7v  %8v\n"
	fmt.Fprintf(&out, row,
		"start", "mode", "not ready", "held", "longest", "in all", "would have held", "saved (estimate)", "cut off",
		"repaired")
	var all Boot
	for _, b := range boots {
		fmt.Fprintf(&out, row, timeOf(b.Start), text.Printable(b.Mode), ms(b.NotReadyMs), b.Held, ms(b.LongestHeldMs),
			ms(b.TotalHeldMs), b.WouldHaveHeld, b.Saved, b.CutOff, b.Repaired)
		all.Held, all.TotalHeldMs, all.Saved = all.Held+b.Held, all.TotalHeldMs+b.TotalHeldMs, all.Saved+b.Saved
		all.wouldHaveSaved += b.wouldHaveSaved
	}
	const estimate = ", by an estimate that can be too high or too low"
	gain := "The gate has gained nothing here: no pod needed it"
	switch {
	case all.Saved > 0:
		gain = "The gate has saved " + countPods(all.Saved) + estimate
	case all.wouldHaveSaved > 0:
		gain = "Enforcing would have saved " + countPods(all.wouldHaveSaved) + " from being cut off" + estimate
	case doubt != "":
		gain = "The log cannot tell whether the gate has gained anything: " + doubt
	}
	cost := fmt.Sprintf("It has held %s, for %s in all.", countPods(all.Held), ms(all.TotalHeldMs))
	return out.String() + "  " + wrap(gain+". "+cost, 2) + "\n"
}

func countPods(n int) string {
	if n == 1 {
		return "1 pod"
	}
	return fmt.Sprint(n, " pods")
}

func ms(n int64) time.Duration { return text.Round(time.Duration(n) * time.Millisecond) }

// Waits sums up the pods in the log that found the node not ready.
type Waits struct {
	Log       string         `json:"log"`
	Error     string         `json:"error,omitempty"`
	Count     int            `json:"count"`
	First     time.Time      `json:"first,omitzero"`
	Last      time.Time      `json:"last,omitzero"`
	MedianMs  int64          `json:"medianMs"`
	LongestMs int64          `json:"longestMs"`
	Outcomes  map[string]int `json:"outcomes"`
	Checks    map[string]int `json:"checks"` // by the last check that failed
}

func waitsOf(log survey.Log, boots []*bootLog, from time.Time) Waits {
	all := Waits{Log: log.Path, Outcomes: map[string]int{}, Checks: map[string]int{}}
	if log.Fault != nil {
		all.Error = log.Fault.Text
	}
	var lengths []int64
	var ends []time.Time
	for _, b := range boots {
		for _, w := range b.waits {
			if w.end.Before(from) {
				continue
			}
			lengths, ends = append(lengths, w.length().Milliseconds()), append(ends, w.end)
			if b.latest[w.pod] == w {
				all.Count++
				all.Outcomes[w.last.Msg]++
				all.Checks[string(w.last.Check)]++
			}
		}
	}
	if len(lengths) > 0 {
		slices.Sort(lengths)
		all.MedianMs, all.LongestMs = lengths[len(lengths)/2], slices.Max(lengths)
		all.First, all.Last = slices.MinFunc(ends, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)
	}
	return all
}
