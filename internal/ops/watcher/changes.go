package watcher

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// slowFor keeps an HNS that is slow now and then from being reported each time.
const slowFor = 5 * time.Minute

// reportedFinding is one that is not ok, as it was last seen.
type reportedFinding struct {
	doctor.Finding
	at time.Time
}

// reportReadiness has a line when the node's readiness, its first failing check, the agent's error, the
// mode or the network changes. The log then shows which networks were deleted.
func (l *looker) reportReadiness(r doctor.Report, reading gate.Reading) {
	network := eventlog.NetworkOf(reading)
	v, last := r.Verdict, l.last.Verdict
	isSameFailure := v.Check == last.Check && v.State == last.State && v.Reason == last.Reason
	isSame := isSameFailure || v.Ready() && last.Ready()
	i := slices.IndexFunc(r.Findings, func(f doctor.Finding) bool { return f.Check == v.Check })
	hasNewError := i >= 0 && l.isNewError(r.Findings[i])
	e := eventlog.Event{Msg: eventlog.Noted, Group: eventlog.NodeState, Check: v.Check, Reason: v.Reason, Network: network}
	e.Mode, e.SeenAt, e.ByService = r.Installed.Mode, reading.Network.SeenAt, l.State.IsService
	isNewNetwork := network != "" && l.network != "" && network != l.network
	l.network = cmp.Or(network, l.network)
	switch {
	case isSame && !hasNewError && !isNewNetwork && e.Mode == l.last.Installed.Mode:
		return
	case v.Ready():
		e.Status, e.Seen = string(doctor.OK), "the node is ready"
	case v.Silent():
		e.Status, e.Seen = string(doctor.Unknown), fmt.Sprintf("it is unknown whether the node is ready: %s", v)
	default:
		e.Status, e.Seen = string(doctor.Fails), fmt.Sprintf("the node is not ready: %s; %s", v, v.Remedy)
	}
	l.reportEvent(e)
}

// isNewError reports whether a finding quotes another error of a daemon than it last did, and remembers that.
func (l *looker) isNewError(f doctor.Finding) bool {
	quoted := text.WithoutNumbers(f.QuotedError)
	if quoted == "" || quoted == l.quoted[f.Check] {
		return false
	}
	l.quoted[f.Check] = quoted
	return true
}

func (l *looker) reportCutOff(pods []doctor.Pod) {
	for _, p := range pods {
		if !slices.ContainsFunc(l.last.CutOff, func(known doctor.Pod) bool { return known.Sandbox == p.Sandbox }) {
			l.reportEvent(eventlog.Event{
				Msg: eventlog.Noted, Caller: callerOf(p), Check: doctor.CutOff, Seen: "a pod is cut off: " + p.String(),
			})
		}
	}
}

// reportFindings has a line for each that appears, changes or ends, except the one that reportReadiness names.
func (l *looker) reportFindings(r doctor.Report) {
	report := func(f doctor.Finding, line string) {
		l.reportEvent(eventlog.Event{
			Msg: eventlog.Noted, Group: f.Group, Check: f.Check, Status: string(f.Status), Seen: line,
		})
	}
	for _, f := range r.Findings {
		last, wasReported := l.reported[f.Check]
		isLeftOut := f.Reason == hnsready.NotChecked || f.Check == r.Verdict.Check && !r.Ready
		switch {
		case f.Status == doctor.OK, isLeftOut && !wasReported:
			continue
		case isLeftOut:
			f = last.Finding
		case l.isNewError(f), gist(f) != gist(last.Finding):
			report(f, fmt.Sprintf("%s %s", f.Status, f))
		}
		l.reported[f.Check] = reportedFinding{f, r.At}
	}
	for _, check := range slices.Sorted(maps.Keys(l.reported)) {
		last := l.reported[check]
		hasEnded := !last.at.Equal(r.At) && (last.Reason != doctor.Slow || r.At.Sub(last.at) > slowFor)
		if hasEnded {
			delete(l.reported, check)
			last.Status = doctor.OK
			report(last.Finding, fmt.Sprintf("ok %s: the problem that was reported for this check is gone", check))
		}
	}
}

// gist is what must differ for a finding to be reported again. Counts and times do not count.
func gist(f doctor.Finding) string {
	seen := text.WithoutNumbers(f.Seen)
	// These name pods that have lines of their own, or the latest of many failures.
	if f.Group == doctor.Readiness || f.Check == doctor.CutOff || f.Check == doctor.PluginErrors {
		seen = ""
	}
	return fmt.Sprint(f.Status, " ", f.Reason, " ", seen)
}

// report prints one line, and puts it in the log, which outlives a pod.
func (w *Watcher) report(msg, format string, args ...any) {
	w.reportEvent(eventlog.Event{Msg: msg, Seen: fmt.Sprintf(format, args...)})
}

func (w *Watcher) reportOfPod(msg string, pod doctor.Pod, line string) {
	w.reportEvent(eventlog.Event{Msg: msg, Caller: callerOf(pod), Seen: line})
}

func callerOf(p doctor.Pod) eventlog.Caller {
	return eventlog.Caller{Pod: p.FullName(), Container: p.Sandbox}
}

func (w *Watcher) reportEvent(e eventlog.Event) {
	e.Verb, e.Boot = eventlog.Watch, w.Machine.Clock().BootedThen
	log := eventlog.New(w.logFile.get(), e.Caller)
	log.AddEvent(e)
	log.Close()
	out := w.Stdout
	if e.Msg == eventlog.Warning {
		out = w.Stderr
	}
	w.print(out, time.Now(), e.Seen)
}

func (w *Watcher) print(out io.Writer, at time.Time, line string) {
	const limit = 1500
	w.printing.Lock()
	defer w.printing.Unlock()
	_, _ = fmt.Fprintln(out, at.UTC().Format(time.RFC3339), text.OneLine(line, limit))
}

// problem reports an error once, however often it repeats.
type problem struct{ last string }

func (p *problem) update(w *Watcher, err error) {
	if err == nil {
		p.last = ""
	} else if err.Error() != p.last {
		p.last = err.Error()
		w.report(eventlog.Warning, "%s", p.last)
	}
}
