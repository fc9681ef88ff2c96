package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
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

// Episode lasts from when the node was first seen not ready until it was seen ready.
type Episode struct {
	Kind       string    `json:"kind"`
	Check      string    `json:"check"` // the first
	Start      time.Time `json:"start"`
	DurationMs int64     `json:"durationMs"`
	Pods       int       `json:"pods"`
	Checks     []string  `json:"checks"`
	PodNames   []string  `json:"podNames"`
	// LowerBound is whether no watcher saw it begin and end. Pods see the node only when they come.
	LowerBound bool `json:"lowerBound"`
	Ongoing    bool `json:"ongoing"`

	boot, end  time.Time
	isWatched  bool
	letThrough []eventlog.Event // the pods that would have been held
}

func (e Episode) length() time.Duration { return time.Duration(e.DurationMs) * time.Millisecond }

// kindOf returns what a line shows of an episode, or "".
func kindOf(e eventlog.Event) string {
	switch {
	case e.Group == eventlog.NodeState:
		return map[Status]string{Fails: notReady, Unknown: unknownKind}[Status(e.Status)]
	case e.Msg == eventlog.Delegated && e.IsSilence():
		return unknownKind
	case e.Msg == eventlog.Delegated:
		return wouldHaveHeld
	case e.Msg == eventlog.Waiting, e.EndsAWait():
		return held
	}
	return ""
}

func episodesOf(n survey.Node, isReadyNow bool) []Episode {
	all, isOpen := []Episode{}, false
	for _, e := range n.Log.Events {
		kind := kindOf(e)
		watcherSawReady := e.Group == eventlog.NodeState && kind == ""
		isReady := e.Msg == eventlog.Ready || watcherSawReady
		if kind == "" && !isReady { // the line says nothing about readiness
			continue
		}
		if len(all) > 0 {
			last := all[len(all)-1]
			// A pod that began to wait in an episode belongs to it, even if another saw its end first.
			overlapsLast := kind != "" && e.Began().Before(last.end)
			continuesLast := isOpen && (last.isWatched || e.Began().Sub(last.end) <= eventlog.Gap)
			isOpen = eventlog.SameBoot(last.boot, e.Boot) && (overlapsLast || continuesLast)
		}
		if !isOpen && kind != "" {
			isOpen = true
			all = append(all, Episode{Start: e.Began(), boot: e.Boot, LowerBound: true, PodNames: []string{}})
		}
		if isOpen {
			all[len(all)-1].add(e, kind, isReady)
			isOpen = !isReady && all[len(all)-1].LowerBound
		}
	}
	if isOpen && !isReadyNow {
		all[len(all)-1].extendIfOngoing(n)
	}
	return all
}

// extendIfOngoing is for the last episode of a node that is still not ready.
func (e *Episode) extendIfOngoing(n survey.Node) {
	wasSeenRecently := e.isWatched || n.Now.Sub(e.end) <= eventlog.Gap
	if n.Clock.InThisBoot(e.end) && wasSeenRecently {
		e.Ongoing = true
		e.lastUntil(n.Now)
	}
}

func (e *Episode) add(line eventlog.Event, kind string, isReady bool) {
	if kind != "" && line.Began().Before(e.Start) {
		e.Start = line.Began()
	}
	e.lastUntil(line.Time)
	if line.Group == eventlog.NodeState && !isReady {
		e.isWatched = true
	}
	if isReady && e.isWatched { // both its start and its end were seen
		e.LowerBound = false
	}
	if slices.Index(kinds, kind) > slices.Index(kinds, e.Kind) {
		e.Kind = kind
	}
	if kind == wouldHaveHeld {
		e.letThrough = append(e.letThrough, line)
	}
	if kind != "" {
		e.Checks, e.PodNames = withName(e.Checks, string(line.Check)), withName(e.PodNames, cmp.Or(line.Pod, line.Container))
		e.Check, e.Pods = cmp.Or(e.Check, string(line.Check)), len(e.PodNames)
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
		length = "at least " + length + " (no watcher saw it begin and end)"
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
