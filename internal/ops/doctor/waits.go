package doctor

import (
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// podWait is a pod's tries that found the node not ready, in whichever sandboxes, until it starts.
type podWait struct {
	pod string
	// start is when its first try began, and end is the time of its last line.
	start, end time.Time
	// notBefore is the end of the pod's previous wait.
	notBefore time.Time
	// passedAt is when the pod got past the gate, if that try found the node ready and so logged no wait.
	passedAt time.Time
	last     eventlog.Event
	wasHeld  bool
	checks   []string

	// network is the one that the pod would have joined without the gate, or has joined while observing.
	// It is empty if the real plugin would have failed, or has. joinsAt is when the pod would have joined it.
	network string
	joinsAt time.Time
	// pluginFailed is whether the pod was let through, and the real plugin then failed it.
	pluginFailed bool
	// metHalfBuilt is whether the pod found a network on which it may or may not have worked.
	metHalfBuilt bool
}

// hasStarted reports whether the log shows that the pod got its network.
func (w *podWait) hasStarted() bool {
	if w.last.Msg == eventlog.Delegated {
		return !w.pluginFailed
	}
	return w.last.Msg == eventlog.Ready
}

// length returns how long the pod was kept from starting.
func (w *podWait) length() time.Duration {
	switch {
	case !w.passedAt.IsZero():
		return w.passedAt.Sub(w.start)
	case w.wasHeld:
		return w.end.Sub(w.start)
	}
	return time.Duration(w.last.WaitedMs) * time.Millisecond
}

// kind returns what became of the pod, as an episode names it.
func (w *podWait) kind() string {
	switch {
	case w.wasHeld:
		return held
	case w.last.IsSilence():
		return couldNotTell
	}
	return wouldHaveHeld
}

// addTry takes a line of an ADD that found the node not ready.
func (b *bootLog) addTry(e eventlog.Event, needs gate.Needs) {
	if e.Msg == eventlog.Waiting {
		// Only the lines that end a try show that the folded ones followed each other.
		e.Since = time.Time{}
	}
	w := b.waitOf(e)
	// A folded line stands for earlier ones, but not for those of the pod's previous wait.
	if e.Began().Before(w.start) {
		w.start = e.Began()
	}
	if w.start.Before(w.notBefore) {
		w.start = w.notBefore
	}
	w.end = e.Time
	w.passedAt = time.Time{}
	w.last = e
	w.checks = withName(w.checks, string(e.Check))

	if mode := modeOf(e); mode != "" {
		b.mode = mode
	}
	// An observing ADD holds a pod only if it has a timeout, and then what counts is how it ends.
	w.wasHeld = e.Msg != eventlog.Delegated || b.mode == "enforce"
	w.noteNetwork(e, needs)
}

// waitOf returns the wait that a try belongs to, and begins a new one if need be.
func (b *bootLog) waitOf(try eventlog.Event) *podWait {
	pod := podOf(try)
	latest := b.latestWait[pod]
	if latest != nil && b.isSameWait(latest, try.Began(), b.isFailingSince(latest.end)) {
		return latest
	}
	w := &podWait{pod: pod, start: try.Began()}
	if latest != nil {
		w.notBefore = latest.end
	}
	b.waits = append(b.waits, w)
	b.latestWait[pod] = w
	return w
}

// isSameWait reports whether the pod was still waiting when its next try began. A try that finds the node ready
// logs nothing, so a pause may mean that the pod has run. But a DEL follows each failed try, and can take minutes.
// In doubt the wait goes on, because the cost of the gate must not be shown too low.
// faultLasted is whether the node was not ready for all of the pause.
func (b *bootLog) isSameWait(w *podWait, nextTry time.Time, faultLasted bool) bool {
	if w.hasStarted() {
		return false
	}
	pause := nextTry.Sub(w.end)
	if !w.wasHeld {
		return pause <= eventlog.RetryGap
	}
	if pause <= eventlog.Gap {
		return true
	}
	// After a longer pause, what the watcher saw in it decides.
	leftTimeToRun := func(ready time.Time) bool { return ready.After(w.end) && nextTry.Sub(ready) > eventlog.Gap }
	if slices.ContainsFunc(b.readyAt, leftTimeToRun) {
		return false
	}
	return faultLasted || pause <= longestADD
}

// modeOf returns the mode of the ADD that logged a line, or "" if that is unknown.
// The log of an early release shows it only by how a try has ended.
func modeOf(try eventlog.Event) string {
	switch {
	case try.Mode != "":
		return try.Mode
	case try.Msg == eventlog.Delegated && !try.IsSilence():
		return "observe"
	case try.IsRefusal():
		return "enforce"
	}
	return ""
}

// noteNetwork records which network this try has joined, or the first that the pod would have joined without the gate.
func (w *podWait) noteNetwork(try eventlog.Event, needs gate.Needs) {
	if w.pluginFailed { // The try before this one got no network.
		w.network = ""
		w.pluginFailed = false
	}
	wouldAttach := pluginAttachesDespite(try, needs)
	if wouldAttach && try.Check != hnsready.CheckBoot {
		w.metHalfBuilt = true
	}
	isFirstChance := wouldAttach && w.network == "" && try.Msg != eventlog.Ready
	if try.Msg != eventlog.Delegated && !isFirstChance {
		return
	}
	w.network = try.Network
	w.joinsAt = try.Began()
	// Another pod's look may show a network that was gone when this one came. The next look would show that.
	const untilNextLook = 3 * time.Second
	if !try.SeenAt.IsZero() && try.Began().Sub(try.SeenAt) > time.Millisecond {
		w.joinsAt = w.joinsAt.Add(untilNextLook)
	}
}

// pluginAttachesDespite reports whether the real plugin would have put the pod on the network, and not just failed.
func pluginAttachesDespite(try eventlog.Event, needs gate.Needs) bool {
	if try.IsSilence() {
		return false
	}
	switch try.Check {
	case hnsready.CheckBoot, hnsready.CheckSubnet, hnsready.CheckInterface, hnsready.CheckNodeIP, hnsready.CheckEndpoint:
		return true
	case hnsready.CheckManagementIP:
		// Calico's plugin needs a management IP, and flannel's do not.
		return !needs.RemadeByADD
	}
	return false
}

// addFailure takes the line of an ADD that the real plugin has failed.
func (b *bootLog) addFailure(e eventlog.Event) {
	w := b.latestWait[podOf(e)]
	if w == nil {
		return
	}
	if w.last.Container == e.Container && w.last.Msg == eventlog.Delegated {
		w.pluginFailed = true
	}
	if w.last.IsRefusal() {
		b.notePassing(w, e.Began())
	}
}

// notePassing ends a wait at the first try that found the node ready, if that try belongs to it.
func (b *bootLog) notePassing(w *podWait, at time.Time) {
	// If the watcher's last line says that the fault lasts, the watcher has missed its end.
	const faultLasted = false
	if w.passedAt.IsZero() && at.After(w.end) && b.isSameWait(w, at, faultLasted) {
		w.passedAt = at
	}
}

// addStarts ends the waits of running pods whose last try logged nothing, by the runtime's records.
func (b *bootLog) addStarts(running []survey.Pod) {
	for _, p := range running {
		w := b.latestWait[p.Namespace+"/"+p.Name]
		if w != nil && w.wasHeld {
			b.notePassing(w, p.Written)
		}
	}
}

// lostNetwork reports whether the network that a pod would have joined, or has joined, was deleted afterwards.
func (b *bootLog) lostNetwork(w *podWait) bool {
	return !w.pluginFailed && b.deletedBy[w.network].After(w.joinsAt)
}

// Waits sums up the pods in the log that found the node not ready.
type Waits struct {
	Log       string    `json:"log"`
	Error     string    `json:"error,omitempty"`
	Count     int       `json:"count"`
	First     time.Time `json:"first,omitzero"`
	Last      time.Time `json:"last,omitzero"`
	MedianMs  int64     `json:"medianMs"`
	LongestMs int64     `json:"longestMs"`
	// Outcomes and Checks count the pods by the message and the check of their last try that was logged.
	Outcomes map[string]int `json:"outcomes"`
	Checks   map[string]int `json:"checks"`
}

// waitsOf sums up the waits that have ended since from.
func waitsOf(log survey.Log, boots []*bootLog, from time.Time) Waits {
	all := Waits{Log: log.Path, Outcomes: map[string]int{}, Checks: map[string]int{}}
	if log.Fault != nil {
		all.Error = log.Fault.Text
	}
	var lengths []int64
	var ends []time.Time
	for _, b := range boots {
		for _, w := range b.waits {
			if w.end.Before(from) {
				continue
			}
			lengths = append(lengths, w.length().Milliseconds())
			ends = append(ends, w.end)
			if b.latestWait[w.pod] == w {
				all.Count++
				all.Outcomes[w.last.Msg]++
				all.Checks[string(w.last.Check)]++
			}
		}
	}
	if len(lengths) == 0 {
		return all
	}
	slices.Sort(lengths)
	all.MedianMs = lengths[len(lengths)/2]
	all.LongestMs = slices.Max(lengths)
	all.First = slices.MinFunc(ends, time.Time.Compare)
	all.Last = slices.MaxFunc(ends, time.Time.Compare)
	return all
}
