package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
)

// Moment is one line of the timeline.
type Moment struct {
	Time time.Time `json:"time"`
	Kind string    `json:"kind"` // boot, episode, finding, cut off, repair, installation or plugin
	Text string    `json:"text"`
}

func timeline(n survey.Node, episodes []Episode, from time.Time) []Moment {
	moments := []Moment{}
	thisBoot := eventlog.Event{Caller: eventlog.Caller{Boot: n.Clock.BootedThen}}
	for _, boot := range bootsOf(append(slices.Clone(n.Log.Events), thisBoot), from) {
		moments = append(moments, Moment{boot, "boot", "the node started"})
	}
	for _, e := range episodes {
		moments = append(moments, Moment{e.Start, "episode", e.String()})
	}
	for _, e := range eventlog.Fold(n.Log.Events) {
		if m := momentOf(e); m.Kind != "" && !e.Time.Before(from) {
			moments = append(moments, m)
		}
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.Time.Compare(b.Time) })
	return moments
}

func momentOf(e eventlog.Event) Moment {
	m := Moment{Time: e.Began(), Text: e.Seen}
	switch {
	case e.Msg == eventlog.Mended:
		m.Kind = "installation"
	case e.IsFailedADD():
		m.Kind, m.Text = "plugin", fmt.Sprintf("ADD failed for %s: %s", cmp.Or(e.Pod, e.Container), e.Seen)
	case e.Verb != eventlog.Watch, e.Group == eventlog.NodeState:
	case e.Group != "":
		m.Kind = "finding"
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

// bootsOf returns the boots, from this time on, in which these lines were written.
func bootsOf(events []eventlog.Event, from time.Time) (boots []time.Time) {
	for _, e := range events {
		if e.Boot.After(from) && (boots == nil || !eventlog.SameBoot(boots[len(boots)-1], e.Boot)) {
			boots = append(boots, e.Boot)
		}
	}
	return boots
}
