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
	Kind string    `json:"kind"` // boot, episode, finding, cut off, repair, installation or plugin
	Text string    `json:"text"`
}

// isDetail is for what an operator reads second.
func (m Moment) isDetail() bool {
	return m.Kind == "finding" || m.Kind == "installation" || m.Kind == "plugin"
}

func (m Moment) isMain() bool { return !m.isDetail() }

func timeline(n survey.Node, r Report, from time.Time) []Moment {
	moments := []Moment{}
	for _, b := range r.Boots {
		if b.Start.After(from) {
			moments = append(moments, Moment{b.Start, "boot", "the node started"})
		}
	}
	for _, e := range r.Episodes {
		moments = append(moments, Moment{e.Start, "episode", e.String()})
	}
	for _, e := range foldDetails(n.Log.Events, from) {
		moments = append(moments, momentOf(e))
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	return moments
}

// foldDetails returns the lines that are moments. Of a detail that recurs in one boot it keeps the first, with a count.
func foldDetails(events []eventlog.Event, from time.Time) (kept []eventlog.Event) {
	first := map[string]int{}
	for _, e := range events {
		m := momentOf(e)
		if m.Kind == "" || e.Time.Before(from) {
			continue
		}
		gist := text.WithoutNumbers(withoutRemedy(e.Seen))
		if m.Kind == "installation" { // its numbers are those of file names and settings
			gist = e.Seen
		}
		if i, ok := first[gist]; ok && m.isDetail() && eventlog.SameBoot(kept[i].Boot, e.Boot) {
			kept[i].Since = cmp.Or(kept[i].Since, kept[i].Time)
			kept[i].Time, kept[i].Repeats = e.Time, kept[i].Repeats+e.Count()
			continue
		}
		first[gist], kept = len(kept), append(kept, e)
	}
	return kept
}

// withoutRemedy is for the watcher's line about a finding.
func withoutRemedy(line string) string {
	seen, _, _ := strings.Cut(line, "; ")
	return seen
}

func momentOf(e eventlog.Event) Moment {
	m := Moment{Time: e.Began(), Text: e.Seen}
	switch {
	case e.Msg == eventlog.Reconciled:
		m.Kind = "installation"
	case e.IsFailedADD():
		m.Kind, m.Text = "plugin", fmt.Sprintf("ADD failed for %s: %s", cmp.Or(e.Pod, e.Container), e.Seen)
	case e.Verb != eventlog.Watch, e.Group == eventlog.NodeState:
	case e.Group != "" && e.Check == CutOff: // each pod has a line of its own
	case e.Group != "":
		m.Kind, m.Text = "finding", withoutRemedy(e.Seen)
	case e.Check == CutOff:
		m.Kind = "cut off"
	case e.Pod != "":
		m.Kind = "repair"
	}
	if e.Repeats > 0 {
		m.Text += fmt.Sprintf(" (%d times, until %s)", e.Count(), timeOf(e.Time))
	}
	return m
}
