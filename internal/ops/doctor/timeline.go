package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// Moment is one line of the timeline.
type Moment struct {
	Time time.Time `json:"time"`
	// Kind is boot, episode, finding, cut off, repair, installation or plugin.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// isDetail reports whether m belongs in the second list, after the boots and what happened to pods.
func (m Moment) isDetail() bool {
	return m.Kind == "finding" || m.Kind == "installation" || m.Kind == "plugin"
}

// timeline returns all that has happened since from, the oldest first.
func timeline(n survey.Node, r Report, from time.Time) []Moment {
	moments := []Moment{}
	for _, b := range r.Boots {
		if b.Start.After(from) {
			moments = append(moments, Moment{Time: b.Start, Kind: "boot", Text: "the node started"})
		}
	}
	for _, e := range r.Episodes {
		moments = append(moments, Moment{Time: e.Start, Kind: "episode", Text: e.String()})
	}
	for _, e := range foldDetails(n.Log.Events, from) {
		moments = append(moments, momentOf(e))
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	return moments
}

// foldDetails returns the lines that are moments. Of a detail that recurs in one boot it keeps the first, with a count.
func foldDetails(events []eventlog.Event, from time.Time) []eventlog.Event {
	var kept []eventlog.Event
	indexOf := map[string]int{}
	for _, e := range events {
		m := momentOf(e)
		if m.Kind == "" || e.Time.Before(from) {
			continue
		}
		gist := text.WithoutNumbers(withoutRemedy(e.Seen))
		if m.Kind == "installation" { // Its numbers matter, as they are those of file names and settings.
			gist = e.Seen
		}
		i, hasCome := indexOf[gist]
		if hasCome && m.isDetail() && eventlog.SameBoot(kept[i].Boot, e.Boot) {
			first := &kept[i]
			first.Since = cmp.Or(first.Since, first.Time)
			first.Time = e.Time
			first.Repeats += e.Count()
			continue
		}
		indexOf[gist] = len(kept)
		kept = append(kept, e)
	}
	return kept
}

// withoutRemedy returns the first part of the watcher's line about a finding.
func withoutRemedy(line string) string {
	seen, _, _ := strings.Cut(line, "; ")
	return seen
}

// momentOf returns a line of the log as the timeline shows it. The kind is empty if the timeline leaves it out.
func momentOf(e eventlog.Event) Moment {
	m := Moment{Time: e.Began(), Kind: momentKindOf(e), Text: e.Seen}
	switch m.Kind {
	case "plugin":
		m.Text = fmt.Sprintf("ADD failed for %s: %s", podOf(e), e.Seen)
	case "finding":
		m.Text = withoutRemedy(e.Seen)
	}
	if e.Repeats > 0 {
		m.Text += fmt.Sprintf(" (%d times, until %s)", e.Count(), timeOf(e.Time))
	}
	return m
}

func momentKindOf(e eventlog.Event) string {
	isFinding := e.Group != ""
	switch {
	case e.Msg == eventlog.Reconciled:
		return "installation"
	case e.IsFailedADD():
		return "plugin"
	case e.Verb != eventlog.Watch || e.Group == eventlog.NodeState:
		return "" // The episodes stand for the waits and for the node's state.
	case isFinding && e.Check == CutOff:
		return "" // Each pod that is cut off has a line of its own.
	case isFinding:
		return "finding"
	case e.Check == CutOff:
		return "cut off"
	case e.Pod != "":
		return "repair"
	}
	return ""
}
