package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/files"
)

// Waits sums up the ADDs in the log that found the node not ready.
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

// episodeGap is the quiet that ends an episode. kubelet retries far sooner.
const episodeGap = 2 * time.Minute

// Episode is a run of ADDs that ended the same way, on the same check.
type Episode struct {
	Kind       string    `json:"kind"` // "would have held", "could not tell" or "held"
	Check      string    `json:"check"`
	Start      time.Time `json:"start"`
	DurationMs int64     `json:"durationMs"`
	Pods       int       `json:"pods"`
}

// readLog fills in what the log says of the waits, and returns its events of that time.
func (r *Report) readLog(log string, since time.Duration) []eventlog.Event {
	r.Waits = Waits{Outcomes: map[string]int{}, Checks: map[string]int{}}
	if log == "" {
		return nil
	}
	r.Waits.Log = files.Abs(log)
	events, err := eventlog.Read(log)
	if err != nil {
		r.Waits.Error = files.Describe(err)
	}
	if since > 0 {
		events = slices.DeleteFunc(events, func(e eventlog.Event) bool { return time.Since(e.Time) > since })
	}
	waits := slices.DeleteFunc(slices.Clone(events), func(e eventlog.Event) bool { return !e.EndsAWait() })
	if r.Waits.sumUp(waits); since > 0 {
		r.Episodes = episodes(waits)
	}
	return events
}

func (w *Waits) sumUp(waits []eventlog.Event) {
	var lengths []int64
	for _, e := range waits {
		w.Outcomes[e.Msg]++
		w.Checks[e.Check]++
		lengths = append(lengths, e.WaitedMs)
	}
	if w.Count = len(waits); w.Count > 0 {
		slices.Sort(lengths)
		w.First, w.Last = waits[0].Time, waits[w.Count-1].Time
		w.MedianMs, w.LongestMs = lengths[w.Count/2], lengths[w.Count-1]
	}
}

func episodes(waits []eventlog.Event) []Episode {
	type key struct{ kind, check string }
	type open struct {
		index int
		end   time.Time
		pods  map[string]bool
	}
	all, current := []Episode{}, map[key]*open{}
	for _, e := range waits {
		k := key{"held", e.Check}
		if e.Msg == eventlog.Delegated && e.IsSilence() {
			k.kind = "could not tell"
		} else if e.Msg == eventlog.Delegated {
			k.kind = "would have held"
		}
		began := e.Time.Add(-time.Duration(e.WaitedMs) * time.Millisecond)
		if current[k] == nil || began.Sub(current[k].end) > episodeGap {
			current[k] = &open{index: len(all), pods: map[string]bool{}}
			all = append(all, Episode{Kind: k.kind, Check: k.check, Start: began})
		}
		o := current[k]
		o.end, o.pods[cmp.Or(e.Pod, e.Container)] = e.Time, true
		all[o.index].DurationMs, all[o.index].Pods = e.Time.Sub(all[o.index].Start).Milliseconds(), len(o.pods)
	}
	return all
}
