package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
)

// bootLog is what the log shows of one boot. The waits, the boots, the episodes and the verdict on enforcing
// are all views of it.
type bootLog struct {
	// start is zero in the log of an early release.
	start    time.Time
	lastLine time.Time
	mode     string
	// wasInstalled is whether hnsgate was installed before this boot, and its config was never found absent in it.
	wasInstalled bool
	// wasWatched is whether the service was there from the start.
	wasWatched bool
	// hasOldLines is whether an earlier release, which recorded less, wrote some of the lines.
	hasOldLines bool
	// hasInstall is whether one of the lines that have been read so far is from install.
	hasInstall bool

	waits []*podWait
	// latestWait has the last of each pod's waits.
	latestWait map[string]*podWait
	episodes   []Episode
	// readyAt has the times at which the watcher found the node ready.
	readyAt   []time.Time
	sightings []sighting
	// deletedBy has, for a network's ID, when HNS first showed another network in its place, or none.
	deletedBy map[string]time.Time
	// cutOff has the pods that the watcher found cut off, and repaired those that it restarted.
	cutOff   podSet
	repaired podSet
}

// podSet holds the names of pods.
type podSet map[string]bool

// sighting is which pod network HNS showed at one time.
type sighting struct {
	at      time.Time
	network string
}

func newBootLog(start time.Time) *bootLog {
	return &bootLog{
		start:      start,
		latestWait: map[string]*podWait{},
		deletedBy:  map[string]time.Time{},
		cutOff:     podSet{},
		repaired:   podSet{},
	}
}

// isKnown reports whether the log shows what happened early in the boot.
func (b *bootLog) isKnown() bool {
	return b.wasInstalled && (b.wasWatched || len(b.waits) > 0)
}

// podOf returns the name of the pod that a line is about, or else its sandbox's ID, or else "".
func podOf(e eventlog.Event) string {
	return cmp.Or(e.Pod, e.Container)
}

// sumUpLog adds to the report all that comes from hnsgate's own log. With a since of 0 it adds only the sums.
func (r *Report) sumUpLog(n survey.Node, since time.Duration) {
	boots := readHistory(n)
	present := boots[len(boots)-1]
	if open := present.openEpisode(); open != nil && !r.Ready {
		open.Ongoing = true
		open.lastUntil(n.Now)
	}
	r.ThisBoot = present.summary()
	r.SafeToEnforce = enforcing(n, boots, r.At.AddDate(0, 0, -60), r.Ready).Safe

	var from time.Time
	if since > 0 {
		from = r.At.Add(-since)
	}
	boots = slices.DeleteFunc(boots, func(b *bootLog) bool { return b != present && b.lastLine.Before(from) })
	r.Waits = waitsOf(n.Log, boots, from)
	if since != 0 {
		r.addPast(n, boots, from)
	}
}

// addPast adds what --since asks for.
func (r *Report) addPast(n survey.Node, boots []*bootLog, from time.Time) {
	r.Episodes = []Episode{}
	for _, b := range boots {
		for _, e := range b.episodes {
			if !e.end.Before(from) {
				r.Episodes = append(r.Episodes, e)
			}
		}
		if !b.start.IsZero() {
			r.Boots = append(r.Boots, b.summary())
		}
		if r.doubt == "" {
			r.doubt = b.doubt()
		}
	}
	r.Timeline = timeline(n, *r, from)
	r.Enforcing = enforcing(n, boots, from, r.Ready)
}

// readHistory goes through the log once. The last boot that it returns is the present one.
func readHistory(n survey.Node) []*bootLog {
	var boots []*bootLog
	isNewBoot := func(start time.Time) bool {
		return len(boots) == 0 || !eventlog.SameBoot(boots[len(boots)-1].start, start)
	}
	for i, e := range n.Log.Events {
		if isNewBoot(e.Boot) {
			boots = append(boots, newBootLog(e.Boot))
		}
		b := boots[len(boots)-1]
		if b.lastLine.IsZero() {
			b.wasInstalled = i > 0 && n.Log.Events[i-1].Verb != "uninstall"
		}
		b.add(e, n.Gate.Needs)
	}

	if isNewBoot(n.Clock.BootedThen) {
		boots = append(boots, newBootLog(n.Clock.BootedThen))
	}
	present := boots[len(boots)-1]
	present.lastLine = n.Now
	if len(present.waits) == 0 || present.mode == "" {
		present.mode = n.Installation.Entry.Mode
	}
	present.addStarts(n.Pods.List)

	for _, b := range boots {
		b.findDeletions()
		b.addPodsToEpisodes()
	}
	return boots
}

// add takes the next line of this boot.
func (b *bootLog) add(e eventlog.Event, needs gate.Needs) {
	b.lastLine = e.Time
	pod := podOf(e)
	switch {
	case e.Group == eventlog.NodeState:
		b.addState(e)
	case e.Msg == eventlog.Waiting || e.EndsAWait():
		b.addTry(e, needs)
	case e.IsFailedADD():
		b.addFailure(e)
	case e.Msg == eventlog.Repaired:
		b.repaired[pod] = true
	case e.Verb == eventlog.Watch && e.Check == CutOff && pod != "":
		b.cutOff[pod] = true
	}
	if e.Verb == "install" {
		b.hasInstall = true
	}
	shouldHaveMode := e.Group == eventlog.NodeState || e.EndsAWait()
	if shouldHaveMode && e.Mode == "" {
		b.hasOldLines = true
	}
	if e.Network != "" {
		b.sightings = append(b.sightings, sighting{at: cmp.Or(e.SeenAt, e.Time), network: e.Network})
	}
}

// findDeletions fills deletedBy. It goes by when things were seen, and not by when they were logged.
func (b *bootLog) findDeletions() {
	slices.SortStableFunc(b.sightings, func(x, y sighting) int { return x.at.Compare(y.at) })
	previous := eventlog.NoNetwork
	for _, s := range b.sightings {
		if previous != eventlog.NoNetwork {
			b.deletedBy[previous] = s.at
		}
		// A deleted network's ID never comes back, so one that is seen again was not deleted.
		delete(b.deletedBy, s.network)
		previous = s.network
	}
}
