package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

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
