package gate_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
)

// The search plays every sequence of the moves below, up to a length, and checks the promises after each look:
//
//  1. An enforcing gate starts no pod on a fresh failure, unless that failure's bounded hold has run out.
//  2. Each bounded hold ends in time, counted from its first sign, whatever
//     was slow. It does not come back for the same network and start.
//  3. While reads are silent the last known result stands, whether it was good or bad. Each exception has a bound.
//  4. An observing gate never fails a pod.
//
// It takes what is due from a witness, who has read docs/how-it-works.md and never sees the gate's notes.

var depth = flag.Int("depth", defaultDepth(), "how many moves the search makes")

// defaultDepth keeps the search to seconds. Each move takes ten times as long, and so does the race detector.
func defaultDepth() int {
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 4
	}
	return 5
}

// A move is a look, a change on the node, or a time that passes.
var (
	looks = []string{
		"ready", "unbound", "hns-down", "no-network", "no-endpoint",
		"slow-hns", "slow-endpoint", "slow-evidence", "slow-state", "slow-file", "no-network slow-evidence",
	}
	changes = []string{"new network", "new start", "clean-up ends"}
	// pauses are on either side of each bound.
	pauses = []time.Duration{
		9 * time.Second, 10 * time.Second,
		44 * time.Second, 45 * time.Second, 46 * time.Second,
		5 * time.Minute, 5*time.Minute + time.Second,
		10*time.Minute - time.Second, 10 * time.Minute,
	}
	// watches are times in which a loss is looked at again and again, so that it can reach the longest bound.
	watches = []time.Duration{10*time.Minute - time.Second, 10 * time.Minute}
)

// world is what is true of the node.
type world struct {
	now       time.Duration
	networkID string
	// oldID is the network that was in use in the last boot.
	oldID string
	// start counts the starts of the agent, and isCleanedUp is about the latest.
	start       int64
	isCleanedUp bool
}

// state is one place in the search.
type state struct {
	world
	witness  witness
	notes    boot.Notes
	lastLook string
	story    string
}

func TestThePromisesHoldInEveryState(t *testing.T) {
	for name, first := range map[string]state{
		"a first boot":             {world: world{networkID: "a"}},
		"a reboot with a leftover": {world: world{networkID: "a", oldID: "a"}},
		"a restart of the agent":   state{world: world{networkID: "a", start: 1, isCleanedUp: true}}.look(t, "ready").change("new start"),
		"a node that was ready":    state{world: world{networkID: "a"}}.look(t, "ready"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Logf("%d states before the last of %d moves", search(t, first), *depth)
		})
	}
}

// search visits each state that can be reached from first, and returns from how many it has gone on.
func search(t *testing.T, first state) int {
	type key struct {
		world
		witness  witness
		notes    string
		lastLook string
	}
	visited := map[key]bool{}
	level := []state{first}
	for range *depth - 1 {
		var next []state
		for _, from := range level {
			for _, s := range from.successors(t) {
				notes, err := json.Marshal(s.notes)
				if err != nil {
					t.Fatal(err)
				}
				k := key{world: s.world, witness: s.witness, notes: string(notes), lastLook: s.lastLook}
				if !visited[k] {
					visited[k] = true
					next = append(next, s)
				}
			}
		}
		level = next
	}
	// Only a look can break a promise, so the last move is one.
	for _, s := range level {
		for _, words := range looks {
			s.look(t, words)
		}
	}
	return len(visited)
}

func (s state) successors(t *testing.T) []state {
	var all []state
	for _, words := range looks {
		all = append(all, s.look(t, words))
	}
	for _, what := range changes {
		all = append(all, s.change(what))
	}
	// Time passes only after a look. Before the first one it would change nothing, and pauses in a row add little.
	if s.lastLook == "" {
		return all
	}
	for _, pause := range pauses {
		all = append(all, s.pause(pause))
	}
	if s.lastLook == "no-network" {
		for _, length := range watches {
			all = append(all, s.watch(t, length))
		}
	}
	return all
}

func (s state) change(what string) state {
	s.story += ", " + what
	s.lastLook = ""
	switch what {
	case "new network":
		s.networkID = "b"
	case "new start":
		s.start++
		s.isCleanedUp = false
	case "clean-up ends":
		s.isCleanedUp = s.start > 0
	}
	return s
}

func (s state) pause(length time.Duration) state {
	s.story += ", " + length.String()
	s.lastLook = ""
	s.now += length
	return s
}

func (s state) watch(t *testing.T, length time.Duration) state {
	words := s.lastLook
	story := s.story + ", " + length.String() + " watched"
	for end := s.now + length; s.now < end; {
		s = s.pause(min(45*time.Second, end-s.now)).look(t, words)
	}
	s.story = story
	return s
}

// reading returns what a look with these facts reads of the world.
func (s state) reading(words string) gate.Reading {
	node := readyNode()
	node.History.Clock.Uptime = time.Hour + s.now
	node.History.Notes = s.notes
	node.Boot.Value.ID = s.oldID
	withNetworkID(s.networkID)(node)
	if s.isCleanedUp {
		startUpIsOver(s.start)(node)
	} else if s.start > 0 {
		startUpRuns(s.start)(node)
	}
	for word := range strings.FieldsSeq(words) {
		facts[word](node)
	}
	return node.Reading
}

// look takes one, and checks the promises.
func (s state) look(t *testing.T, words string) state {
	s.story += ", " + words
	s.lastLook = words
	look := gate.Judge(s.reading(words))
	during := gate.Decide(look, gate.Progress{})
	enforcing := gate.Decide(look, gate.Progress{TimeIsUp: true})
	observing := gate.Decide(look, gate.Progress{TimeIsUp: true, StartsAnyway: true})
	s.notes = during.Notes

	s.witness.see(s.world, words)
	reason := s.witness.reasonToHold(s.now)
	isSilent := strings.Contains(words, "slow-")
	broken := func(promise string) {
		t.Fatalf("%s\nafter: %s\nthe gate says: %s, %v", promise, s.story[2:], summary(enforcing), enforcing.Cause)
	}
	switch {
	case reason != "" && (during.Action == gate.Start || enforcing.Action == gate.Start):
		broken(fmt.Sprintf("promise 1 or 3: a pod starts although %s", reason))
	case reason == "" && enforcing.Action != gate.Start:
		broken("promise 2 or 3: a pod fails although every hold has run out, and nothing else was last known to fail")
	case reason == "" && !isSilent && during.Action != gate.Start:
		broken("promise 2: a pod waits although every hold has run out")
	case s.witness.hasLossHoldComeBack(s.now):
		broken("promise 2: the hold for a loss has come back")
	case observing.Action != gate.Start, during.Action == gate.GiveUp:
		broken("promise 4: a pod fails while the gate only observes, or before its timeout")
	}
	if during.Action == gate.Start {
		s.witness.seePodStart()
	}
	return s
}
