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

// The kinds of episode, each of which overrules those before it.
var kinds = []string{unknownKind, notReady, wouldHaveHeld, held}

const (
	unknownKind   = "could not tell"
	notReady      = "not ready" // and no pod came
	wouldHaveHeld = "would have held"
	held          = "held"
)

// Episode lasts from when the watcher first saw the node not ready until it saw it ready.
type Episode struct {
	Kind       string    `json:"kind"`
	Check      string    `json:"check"` // the first
	Start      time.Time `json:"start"`
	DurationMs int64     `json:"durationMs"`
	Pods       int       `json:"pods"`
	Checks     []string  `json:"checks"`
	PodNames   []string  `json:"podNames"`
	// LowerBound is whether the watcher missed its start or its end.
	LowerBound bool `json:"lowerBound"`
	Ongoing    bool `json:"ongoing"`

	end         time.Time
	isOpen      bool
	missedStart bool
}

func (e Episode) length() time.Duration { return time.Duration(e.DurationMs) * time.Millisecond }

// isFailingSince reports whether the watcher has seen the node not ready from t until its latest line.
func (e Episode) isFailingSince(t time.Time) bool {
	return e.isOpen && e.Kind != unknownKind && !e.Start.After(t)
}

// addState takes one of the watcher's lines on the node's readiness.
func (b *bootLog) addState(line eventlog.Event) {
	if b.waits == nil {
		b.mode = cmp.Or(line.Mode, b.mode)
	}
	// The service starts ahead of the runtime and kubelet. Any other watcher may have missed the first pods.
	const startUp = 5 * time.Minute
	isFirst := b.episodes == nil && b.readyAt == nil
	b.wasWatched = b.wasWatched || isFirst && line.ByService && !b.hasInstall && line.Time.Sub(b.start) <= startUp
	// Our config may be absent while its source is, but not on a ready node.
	b.wasInstalled = b.wasInstalled && (line.Mode != "off" || line.Status != string(OK))
	kind := map[Status]string{Fails: notReady, Unknown: unknownKind}[Status(line.Status)]
	isOpen := b.episodes != nil && b.episodes[len(b.episodes)-1].isOpen
	if kind != "" && !isOpen {
		missedStart := isFirst && (b.waits != nil || !b.wasWatched)
		b.episodes = append(b.episodes, Episode{
			Start: line.Time, Check: string(line.Check), PodNames: []string{}, LowerBound: true, missedStart: missedStart,
		})
	} else if kind == "" {
		b.readyAt = append(b.readyAt, line.Time)
	}
	if kind != "" || isOpen {
		e := &b.episodes[len(b.episodes)-1]
		e.lastUntil(line.Time)
		e.add(kind, string(line.Check))
		e.isOpen, e.LowerBound = kind != "", kind != "" || e.missedStart
	}
}

func (b *bootLog) addPodsToEpisodes() {
	for _, w := range b.waits {
		if e := b.episodeOf(w); e != nil {
			e.add(w.kind(), w.checks...)
			e.PodNames = withName(e.PodNames, w.pod)
			e.Pods = len(e.PodNames)
		}
	}
}

// episodeOf is nil for a wait that the watcher has missed.
func (b *bootLog) episodeOf(w *podWait) *Episode {
	const lag = 15 * time.Second // of the watcher's looks behind a pod's
	for i, e := range b.episodes {
		if !w.end.Before(e.Start.Add(-lag)) && (e.isOpen || !w.start.After(e.end)) {
			return &b.episodes[i]
		}
	}
	return nil
}

func (e *Episode) add(kind string, checks ...string) {
	if slices.Index(kinds, kind) > slices.Index(kinds, e.Kind) {
		e.Kind = kind
	}
	for _, check := range checks {
		e.Checks = withName(e.Checks, check)
	}
}

func (e *Episode) lastUntil(t time.Time) {
	if t.After(e.end) {
		e.end = t
	}
	e.DurationMs = e.end.Sub(e.Start).Milliseconds()
}

func withName(names []string, name string) []string {
	if name == "" || len(names) >= maxPodsNamed || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func (e Episode) String() string {
	length := text.Round(e.length()).String()
	if e.Ongoing {
		length += " so far"
	} else if e.LowerBound {
		length = "at least " + length + " (the watcher missed its start or its end)"
	}
	line := fmt.Sprintf("not ready for %s, failing %s", length, strings.Join(e.Checks, ", "))
	if e.Kind == unknownKind {
		line = fmt.Sprintf("readiness unknown for %s, with no answer from %s", length, strings.Join(e.Checks, ", "))
	}
	if e.Pods > 0 {
		line += fmt.Sprintf("; %s %s", strings.Replace(e.Kind, unknownKind, "let through", 1),
			text.ListSome(e.PodNames, 2*maxNamed, ", "))
	}
	return line
}
