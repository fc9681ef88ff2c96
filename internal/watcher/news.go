package watcher

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// slowFor keeps an HNS that is slow now and then from being told of each time.
const slowFor = 5 * time.Minute

// toldFinding is one that is not ok, as it was last seen.
type toldFinding struct {
	doctor.Finding
	at time.Time
}

func (l *looker) tellVerdict(v hnsready.Verdict) {
	e := eventlog.Event{Msg: eventlog.Noted, Group: eventlog.NodeState, Check: v.Check, Reason: v.Reason}
	switch told := l.last.Verdict; {
	case v.Check == told.Check && v.State == told.State && v.Reason == told.Reason, v.Ready() && told.Ready():
		return
	case v.Ready():
		e.Status, e.Seen = string(doctor.OK), "the node is ready"
	case v.Silent():
		e.Status, e.Seen = string(doctor.Unknown), fmt.Sprintf("cannot tell whether the node is ready: %s", v)
	default:
		e.Status, e.Seen = string(doctor.Fails), fmt.Sprintf("the node is not ready: %s; %s", v, v.Remedy)
	}
	l.tellEvent(e)
}

func (l *looker) tellCutOff(pods []doctor.Pod) {
	for _, p := range pods {
		if !slices.ContainsFunc(l.last.CutOff, func(told doctor.Pod) bool { return told.Sandbox == p.Sandbox }) {
			l.tellEvent(eventlog.Event{
				Msg: eventlog.Noted, Caller: callerOf(p), Check: doctor.CutOff, Seen: "a pod is cut off: " + p.String(),
			})
		}
	}
}

// tellFindings tells of each that appears, changes or ends, but for the one that the node's state names.
func (l *looker) tellFindings(r doctor.Report) {
	tell := func(f doctor.Finding, line string) {
		l.tellEvent(eventlog.Event{Msg: eventlog.Noted, Group: f.Group, Check: f.Check, Status: string(f.Status), Seen: line})
	}
	for _, f := range r.Findings {
		told, isTold := l.told[f.Check]
		switch isUnchecked := f.Reason == hnsready.NotChecked || f.Check == r.Verdict.Check && !r.Ready; {
		case f.Status == doctor.OK, isUnchecked && !isTold:
			continue
		case isUnchecked:
			f = told.Finding
		case gist(f) != gist(told.Finding):
			tell(f, fmt.Sprintf("%s %s", f.Status, f))
		}
		l.told[f.Check] = toldFinding{f, r.At}
	}
	for _, check := range slices.Sorted(maps.Keys(l.told)) {
		told := l.told[check]
		if !told.at.Equal(r.At) && (told.Reason != doctor.Slow || r.At.Sub(told.at) > slowFor) {
			delete(l.told, check)
			told.Status = doctor.OK
			tell(told.Finding, fmt.Sprintf("ok %s: it has ended", check))
		}
	}
}

// gist leaves out a text that has a running count or time in it.
func gist(f doctor.Finding) doctor.Finding {
	if f.Group == doctor.Readiness || f.Reason == eventlog.PluginFailed {
		f.Seen, f.Expected = "", ""
	}
	if f.Group == doctor.Readiness {
		f.Remedy = ""
	}
	return f
}
