package doctor

import (
	"cmp"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// bootLog is what the log shows of one boot. The waits, the boots, the episodes and the verdict on enforcing
// are all views of it.
type bootLog struct {
	start, lastLine time.Time
	mode            string
	// wasInstalled is whether hnsgate was installed before this boot, and its config was never found absent in it.
	wasInstalled bool
	// wasWatched is whether the service was there from the start, and isOld whether a line lacks what ours have.
	wasWatched, isOld bool
	hasInstall        bool // so far

	waits     []*podWait
	episodes  []Episode
	readyAt   []time.Time // when the watcher found the node ready
	sightings []sighting
	deletedBy map[string]time.Time // by ID, when HNS first showed another network in its place, or none
	cutOff    map[string]bool      // by pod, as the watcher found them
	repaired  map[string]bool      // by pod

	latest map[string]*podWait // by pod
}

// sighting is which pod network HNS showed at one time.
type sighting struct {
	at      time.Time
	network string
}

// isKnown reports whether the log shows what happened early in the boot.
func (b *bootLog) isKnown() bool { return b.wasInstalled && (b.wasWatched || b.waits != nil) }

// podWait is a pod's tries that found the node not ready, in whichever sandboxes, until it starts.
type podWait struct {
	pod        string
	start, end time.Time
	notBefore  time.Time // the end of its last wait
	startedAt  time.Time // when it got its network, if only its record shows that
	last       eventlog.Event
	wasHeld    bool
	checks     []string
	// network is the one that it would have joined without the gate, or has joined while observing.
	// It is empty if the real plugin would have failed, or has.
	network      string
	joinsAt      time.Time
	failed       bool // in the real plugin, after it was let through
	metHalfBuilt bool // a network on which it may or may not have worked
}

func (w *podWait) hasStarted() bool {
	return w.last.Msg == eventlog.Ready || w.last.Msg == eventlog.Delegated && !w.failed
}

// length is how long the pod was kept from the real plugin.
func (w *podWait) length() time.Duration {
	if !w.startedAt.IsZero() {
		return w.startedAt.Sub(w.start)
	}
	if w.wasHeld {
		return w.end.Sub(w.start)
	}
	return time.Duration(w.last.WaitedMs) * time.Millisecond
}

// kind is what became of the pod, as an episode names it.
func (w *podWait) kind() string {
	switch {
	case w.wasHeld:
		return held
	case w.last.IsSilence():
		return unknownKind
	}
	return wouldHaveHeld
}

// readHistory goes through the log once. The last boot that it returns is the present one.
func readHistory(n survey.Node) (boots []*bootLog) {
	bootOf := func(start time.Time) *bootLog {
		if boots == nil || !eventlog.SameBoot(boots[len(boots)-1].start, start) {
			boots = append(boots, &bootLog{start: start, deletedBy: map[string]time.Time{},
				cutOff: map[string]bool{}, repaired: map[string]bool{}, latest: map[string]*podWait{}})
		}
		return boots[len(boots)-1]
	}
	for i, e := range n.Log.Events {
		b := bootOf(e.Boot)
		if b.lastLine.IsZero() {
			b.wasInstalled = i > 0 && n.Log.Events[i-1].Verb != "uninstall"
		}
		b.lastLine = e.Time
		b.add(e, n.Gate.Needs)
	}
	present := bootOf(n.Clock.BootedThen)
	present.lastLine = n.Now
	if present.waits == nil || present.mode == "" {
		present.mode = n.Installation.Entry.Mode
	}
	present.addStarts(n.Pods.List)
	for _, b := range boots {
		b.findDeletions()
		b.addPodsToEpisodes()
	}
	return boots
}

func (b *bootLog) add(e eventlog.Event, needs gate.Needs) {
	pod := cmp.Or(e.Pod, e.Container)
	switch w := b.latest[pod]; {
	case e.Group == eventlog.NodeState:
		b.addState(e)
	case e.Msg == eventlog.Waiting, e.EndsAWait():
		b.addTry(pod, e, needs)
	case e.IsFailedADD() && w != nil && w.last.Container == e.Container && w.last.Msg == eventlog.Delegated:
		w.failed = true
	case e.Msg == eventlog.Repaired:
		b.repaired[pod] = true
	case e.Verb == eventlog.Watch && e.Check == CutOff && pod != "":
		b.cutOff[pod] = true
	}
	b.hasInstall = b.hasInstall || e.Verb == "install"
	b.isOld = b.isOld || e.Mode == "" && (e.Group == eventlog.NodeState || e.EndsAWait())
	if e.Network != "" {
		b.sightings = append(b.sightings, sighting{cmp.Or(e.SeenAt, e.Time), e.Network})
	}
}

// findDeletions goes by when things were seen, and not by when they were logged.
// A deleted network's ID never comes back, so one that is seen again was not deleted.
func (b *bootLog) findDeletions() {
	slices.SortStableFunc(b.sightings, func(x, y sighting) int { return x.at.Compare(y.at) })
	for i, s := range b.sightings {
		if i > 0 && b.sightings[i-1].network != eventlog.NoNetwork {
			b.deletedBy[b.sightings[i-1].network] = s.at
		}
		delete(b.deletedBy, s.network)
	}
}

// isSameWait reports whether the pod was still waiting when its next try began. A try that finds the node ready
// logs nothing, so a pause may mean that the pod has run. But a DEL follows each failed try, and can take minutes.
// In doubt the wait goes on, because the cost of the gate must not be shown too low.
func (b *bootLog) isSameWait(w *podWait, nextTry time.Time) bool {
	pause := nextTry.Sub(w.end)
	isInPause := func(t time.Time) bool { return t.After(w.end) && t.Before(nextTry) }
	switch {
	case w.hasStarted():
		return false
	case !w.wasHeld:
		return pause <= eventlog.RetryGap
	case pause <= eventlog.Gap:
		return true
	case slices.ContainsFunc(b.readyAt, isInPause): // The watcher has seen the node ready in the pause.
		return false
	case len(b.episodes) > 0 && b.episodes[len(b.episodes)-1].isFailingSince(w.end):
		return true
	}
	return pause <= longestADD
}

// addStarts ends the waits of running pods whose last try logged nothing, by the runtime's records.
func (b *bootLog) addStarts(running []survey.Pod) {
	for _, p := range running {
		w := b.latest[p.Namespace+"/"+p.Name]
		if w == nil || !w.wasHeld {
			continue
		}
		if p.Written.After(w.end) && b.isSameWait(w, p.Written) {
			w.startedAt = p.Written
		}
	}
}

func (b *bootLog) addTry(pod string, e eventlog.Event, needs gate.Needs) {
	if e.Msg == eventlog.Waiting { // only the lines that end a try show that the folded ones followed each other
		e.Since = time.Time{}
	}
	w := b.latest[pod]
	if w == nil || !b.isSameWait(w, e.Began()) {
		next := &podWait{pod: pod, start: e.Began()}
		if w != nil {
			next.notBefore = w.end
		}
		w, b.waits, b.latest[pod] = next, append(b.waits, next), next
	}
	if e.Began().Before(w.start) { // a folded line stands for earlier ones
		w.start = e.Began()
	}
	if w.start.Before(w.notBefore) {
		w.start = w.notBefore
	}
	if w.failed { // that try got no network
		w.network, w.failed = "", false
	}
	w.end, w.last, w.checks = e.Time, e, withName(w.checks, string(e.Check))
	if e.Msg == eventlog.Delegated && !e.IsSilence() {
		b.mode = "observe"
	} else if e.Msg == eventlog.TimedOut || e.Msg == eventlog.EndedForReload {
		b.mode = "enforce"
	}
	b.mode = cmp.Or(e.Mode, b.mode)
	// An observing ADD holds a pod only if it has a timeout, and then what counts is how it ends.
	w.wasHeld = e.Msg != eventlog.Delegated || b.mode == "enforce"
	if e.Msg == eventlog.Delegated || w.network == "" && e.Msg != eventlog.Ready && pluginAttachesDespite(e, needs) {
		w.network, w.joinsAt = e.Network, e.Began()
		// Another pod's look may show a network that was gone when this one came. The next look would show that.
		if !e.SeenAt.IsZero() && e.Began().Sub(e.SeenAt) > time.Millisecond {
			w.joinsAt = w.joinsAt.Add(3 * time.Second)
		}
	}
	w.metHalfBuilt = w.metHalfBuilt || e.Check != hnsready.CheckBoot && pluginAttachesDespite(e, needs)
}

// pluginAttachesDespite reports whether the real plugin would have put the pod on the network, and not just failed.
func pluginAttachesDespite(e eventlog.Event, needs gate.Needs) bool {
	overlooked := []hnsready.Check{hnsready.CheckBoot, hnsready.CheckSubnet, hnsready.CheckInterface, hnsready.CheckNodeIP,
		hnsready.CheckEndpoint}
	if !needs.RemadeByADD { // Calico's plugin needs a management IP, and flannel's do not
		overlooked = append(overlooked, hnsready.CheckManagementIP)
	}
	return !e.IsSilence() && slices.Contains(overlooked, e.Check)
}

// lostNetwork reports whether the network that a pod would have joined, or has joined, was deleted afterwards.
func (b *bootLog) lostNetwork(w *podWait) bool {
	return !w.failed && b.deletedBy[w.network].After(w.joinsAt)
}

func (r *Report) sumUpLog(n survey.Node, since time.Duration) {
	boots, from := readHistory(n), time.Time{}
	if since > 0 {
		from = r.At.Add(-since)
	}
	present := boots[len(boots)-1]
	if last := len(present.episodes) - 1; last >= 0 && present.episodes[last].isOpen && !r.Ready {
		present.episodes[last].Ongoing = true
		present.episodes[last].lastUntil(n.Now)
	}
	r.SafeToEnforce = enforcing(n, boots, r.At.AddDate(0, 0, -60), r.Ready).Safe
	boots = slices.DeleteFunc(boots, func(b *bootLog) bool { return b != present && b.lastLine.Before(from) })
	r.Waits, r.ThisBoot = waitsOf(n.Log, boots, from), present.summary()
	if since == 0 {
		return
	}
	r.Episodes = []Episode{}
	for _, b := range boots {
		r.Episodes = append(r.Episodes, b.episodes...)
		if !b.start.IsZero() { // an old log does not say
			r.Boots = append(r.Boots, b.summary())
		}
		r.doubt = cmp.Or(r.doubt, b.doubt())
	}
	r.Episodes = slices.DeleteFunc(r.Episodes, func(e Episode) bool { return e.end.Before(from) })
	r.Timeline, r.Enforcing = timeline(n, *r, from), enforcing(n, boots, from, r.Ready)
}
