package doctor

import (
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/host"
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

func sumUpWaits(log string) Waits {
	w := Waits{Outcomes: map[string]int{}, Checks: map[string]int{}}
	if log == "" {
		return w
	}
	w.Log = host.Abs(log)
	events, err := eventlog.Read(log)
	if err != nil {
		w.Error = host.Describe(err)
	}
	var lengths []int64
	for _, e := range events {
		switch e.Msg {
		case eventlog.Ready, eventlog.TimedOut, eventlog.GaveWay, eventlog.Delegated:
			if w.Count++; w.Count == 1 {
				w.First = e.Time
			}
			w.Last = e.Time
			w.Outcomes[e.Msg]++
			w.Checks[e.Check]++
			lengths = append(lengths, e.WaitedMs)
		}
	}
	if w.Count > 0 {
		slices.Sort(lengths)
		w.MedianMs, w.LongestMs = lengths[w.Count/2], lengths[w.Count-1]
	}
	return w
}
