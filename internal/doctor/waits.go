package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/survey"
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

// sumUpLog fills in what the log says of the waits.
func (r *Report) sumUpLog(log survey.Log, since time.Duration) {
	r.Waits = Waits{Log: log.Path, Outcomes: map[string]int{}, Checks: map[string]int{}}
	if log.Fault != nil {
		r.Waits.Error = log.Fault.Text
	}
	var waits []eventlog.Event
	for _, e := range log.Events {
		if e.EndsAWait() && (since == 0 || r.At.Sub(e.Time) <= since) {
			waits = append(waits, e)
		}
	}
	r.Waits.sumUp(waits)
	if since > 0 {
		r.Episodes = episodes(waits)
	}
}

func (w *Waits) sumUp(waits []eventlog.Event) {
	var lengths []int64
	for _, e := range waits {
		w.Outcomes[e.Msg]++
		w.Checks[string(e.Check)]++
		lengths = append(lengths, e.WaitedMs)
	}
	w.Count = len(waits)
	if w.Count > 0 {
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
		k := key{"held", string(e.Check)}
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
