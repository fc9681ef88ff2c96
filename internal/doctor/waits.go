package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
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

// sumUpLog fills in what the log says of the past.
func (r *Report) sumUpLog(n survey.Node, since time.Duration) {
	r.Waits = Waits{Log: n.Log.Path, Outcomes: map[string]int{}, Checks: map[string]int{}}
	if n.Log.Fault != nil {
		r.Waits.Error = n.Log.Fault.Text
	}
	var waits []eventlog.Event
	for _, e := range n.Log.Events {
		if e.EndsAWait() && (since == 0 || r.At.Sub(e.Time) <= since) {
			waits = append(waits, e)
		}
	}
	r.Waits.sumUp(waits)
	if since > 0 {
		from := r.At.Add(-since)
		r.Episodes = slices.DeleteFunc(episodesOf(n, r.Ready), func(e Episode) bool { return e.end.Before(from) })
		r.Timeline, r.Enforcing = timeline(n, r.Episodes, from), enforcing(n, r.Episodes, from, r.Ready)
	}
}

func (w *Waits) sumUp(waits []eventlog.Event) {
	if len(waits) == 0 {
		return
	}
	w.First, w.Last = cmp.Or(waits[0].Since, waits[0].Time), waits[len(waits)-1].Time
	for _, e := range waits {
		w.Count += e.Count()
		w.Outcomes[e.Msg] += e.Count()
		w.Checks[string(e.Check)] += e.Count()
	}
	slices.SortFunc(waits, func(a, b eventlog.Event) int { return cmp.Compare(a.WaitedMs, b.WaitedMs) })
	w.LongestMs = waits[len(waits)-1].WaitedMs
	shorter := 0
	for _, e := range waits { // a folded line counts as often as it was written
		if shorter <= w.Count/2 {
			w.MedianMs = e.WaitedMs
		}
		shorter += e.Count()
	}
}
