package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/text"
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
	// Saved are the held pods that would have joined a network which was deleted afterwards.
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
	cutOff := maps.Clone(b.cutOff)
	for _, w := range b.waits {
		switch isLost := b.lostNetwork(w); w.kind() {
		case held:
			s.Held++
			s.TotalHeldMs += w.length().Milliseconds()
			s.LongestHeldMs = max(s.LongestHeldMs, w.length().Milliseconds())
			if isLost && w.last.Msg != eventlog.Delegated {
				s.Saved++
			}
		case wouldHaveHeld:
			s.WouldHaveHeld++
			if isLost {
				s.wouldHaveSaved++
				cutOff[w.pod] = true
			}
		}
	}
	s.CutOff = len(cutOff)
	return s
}

// bootsText has a line for each boot, and then says what they come to.
func bootsText(boots []Boot) string {
	var out strings.Builder
	const row = "  %-19s  %-7s  %9v  %4v  %7v  %8v  %15v  %5v  %7v  %8v\n"
	fmt.Fprintf(&out, row,
		"start", "mode", "not ready", "held", "longest", "in all", "would have held", "saved", "cut off", "repaired")
	var all Boot
	for _, b := range boots {
		fmt.Fprintf(&out, row, timeOf(b.Start), text.Printable(b.Mode), ms(b.NotReadyMs), b.Held, ms(b.LongestHeldMs),
			ms(b.TotalHeldMs), b.WouldHaveHeld, b.Saved, b.CutOff, b.Repaired)
		all.Held, all.TotalHeldMs, all.Saved = all.Held+b.Held, all.TotalHeldMs+b.TotalHeldMs, all.Saved+b.Saved
		all.wouldHaveSaved += b.wouldHaveSaved
	}
	gain := "The gate has gained nothing here that the log shows: it saved no pod"
	if all.Saved > 0 {
		gain = "The gate has saved " + countPods(all.Saved)
	} else if all.wouldHaveSaved > 0 {
		gain = "Enforcing would have saved " + countPods(all.wouldHaveSaved) + " from being cut off"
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
