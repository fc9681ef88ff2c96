package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// These are the kinds of episode.
const (
	// couldNotTell means that no check failed, but one got no answer.
	couldNotTell = "could not tell"
	// notReady means that a check failed, and no pod came.
	notReady      = "not ready"
	wouldHaveHeld = "would have held"
	held          = "held"
)

// In episodeKinds, each kind overrules those before it.
var episodeKinds = []string{couldNotTell, notReady, wouldHaveHeld, held}

// Episode lasts from when the watcher first saw the node not ready until it saw it ready.
type Episode struct {
	Kind string `json:"kind"`
	// Check is the first that did not pass.
	Check      string    `json:"check"`
	Start      time.Time `json:"start"`
	DurationMs int64     `json:"durationMs"`
	Pods       int       `json:"pods"`
	Checks     []string  `json:"checks"`
	PodNames   []string  `json:"podNames"`
	// LowerBound is whether the watcher missed its start or its end.
	LowerBound bool `json:"lowerBound"`
	Ongoing    bool `json:"ongoing"`

	end time.Time
	// isOpen is whether the watcher has not seen the node ready since.
	isOpen      bool
	missedStart bool
}

func (e Episode) length() time.Duration {
	return time.Duration(e.DurationMs) * time.Millisecond
}

// String describes the episode for the timeline.
func (e Episode) String() string {
	length := text.Round(e.length()).String()
	switch {
	case e.Ongoing:
		length += " so far"
	case e.LowerBound:
		length = "at least " + length + " (the watcher missed its start or its end)"
	}
	checks := strings.Join(e.Checks, ", ")
	line := fmt.Sprintf("not ready for %s, failing %s", length, checks)
	didWithPods := e.Kind
	if e.Kind == couldNotTell {
		line = fmt.Sprintf("readiness unknown for %s, with no answer from %s", length, checks)
		didWithPods = "let through"
	}
	if e.Pods > 0 {
		line += fmt.Sprintf("; %s %s", didWithPods, text.ListSome(e.PodNames, 2*maxNamed, ", "))
	}
	return line
}

// add takes what the watcher or a pod has found during the episode.
func (e *Episode) add(kind string, checks ...string) {
	if slices.Index(episodeKinds, kind) > slices.Index(episodeKinds, e.Kind) {
		e.Kind = kind
	}
	for _, check := range checks {
		e.Checks = withName(e.Checks, check)
	}
}

// lastUntil extends the episode to t.
func (e *Episode) lastUntil(t time.Time) {
	if t.After(e.end) {
		e.end = t
	}
	e.DurationMs = e.end.Sub(e.Start).Milliseconds()
}

// withName adds a name to a list, unless the list has it or is full.
func withName(names []string, name string) []string {
	if name == "" || len(names) >= maxPodsNamed || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// openEpisode returns the episode whose end the watcher has not logged, or nil.
func (b *bootLog) openEpisode() *Episode {
	if len(b.episodes) == 0 {
		return nil
	}
	last := &b.episodes[len(b.episodes)-1]
	if !last.isOpen {
		return nil
	}
	return last
}

// isFailingSince reports whether the watcher has seen the node not ready from t until its latest line.
func (b *bootLog) isFailingSince(t time.Time) bool {
	open := b.openEpisode()
	return open != nil && open.Kind != couldNotTell && !open.Start.After(t)
}

// addState takes one of the watcher's lines on the node's readiness.
func (b *bootLog) addState(line eventlog.Event) {
	if len(b.waits) == 0 && line.Mode != "" {
		b.mode = line.Mode
	}
	if !b.hasStateLine() {
		// The service starts ahead of the runtime and kubelet. Any other watcher may have missed the first pods.
		const startUp = 5 * time.Minute
		b.wasWatched = line.ByService && !b.hasInstall && line.Time.Sub(b.start) <= startUp
	}
	// Our config may be absent while its source is, but not on a ready node.
	if line.Mode == "off" && Status(line.Status) == OK {
		b.wasInstalled = false
	}
	switch Status(line.Status) {
	case Fails:
		b.continueEpisode(line, notReady)
	case Unknown:
		b.continueEpisode(line, couldNotTell)
	default:
		b.endEpisode(line)
	}
}

// hasStateLine reports whether the watcher has logged the node's readiness in this boot so far.
func (b *bootLog) hasStateLine() bool {
	return len(b.episodes) > 0 || len(b.readyAt) > 0
}

// continueEpisode takes a line that does not find the node ready, and begins an episode if none is open.
func (b *bootLog) continueEpisode(line eventlog.Event, kind string) {
	if b.openEpisode() == nil {
		watcherCameLate := len(b.waits) > 0 || !b.wasWatched
		missedStart := watcherCameLate && !b.hasStateLine()
		b.episodes = append(b.episodes, Episode{
			Start:       line.Time,
			Check:       string(line.Check),
			PodNames:    []string{},
			LowerBound:  true,
			isOpen:      true,
			missedStart: missedStart,
		})
	}
	e := b.openEpisode()
	e.lastUntil(line.Time)
	e.add(kind, string(line.Check))
}

// endEpisode takes a line that finds the node ready.
func (b *bootLog) endEpisode(line eventlog.Event) {
	b.readyAt = append(b.readyAt, line.Time)
	e := b.openEpisode()
	if e == nil {
		return
	}
	e.lastUntil(line.Time)
	e.Checks = withName(e.Checks, string(line.Check))
	e.isOpen = false
	e.LowerBound = e.missedStart
}

func (b *bootLog) addPodsToEpisodes() {
	for _, w := range b.waits {
		e := b.episodeOf(w)
		if e == nil {
			continue
		}
		e.add(w.kind(), w.checks...)
		e.PodNames = withName(e.PodNames, w.pod)
		e.Pods = len(e.PodNames)
	}
}

// episodeOf returns the first episode that overlaps a wait, or nil if the watcher has missed it.
func (b *bootLog) episodeOf(w *podWait) *Episode {
	// The watcher may find a fault this long after a pod did.
	const lag = 15 * time.Second
	for i, e := range b.episodes {
		endedBefore := w.end.Before(e.Start.Add(-lag))
		beganAfter := !e.isOpen && w.start.After(e.end)
		if !endedBefore && !beganAfter {
			return &b.episodes[i]
		}
	}
	return nil
}
