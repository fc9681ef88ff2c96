package doctor

import (
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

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
	for _, b := range boots {
		for _, w := range b.waits {
			if w.end.Before(from) {
				continue
			}
			lengths = append(lengths, w.length().Milliseconds())
			if b.latest[w.pod] == w {
				all.Count++
				all.Outcomes[w.last.Msg]++
				all.Checks[string(w.last.Check)]++
			}
			if all.First.IsZero() || w.end.Before(all.First) {
				all.First = w.end
			}
			if w.end.After(all.Last) {
				all.Last = w.end
			}
		}
	}
	if len(lengths) > 0 {
		slices.Sort(lengths)
		all.MedianMs, all.LongestMs = lengths[len(lengths)/2], slices.Max(lengths)
	}
	return all
}
