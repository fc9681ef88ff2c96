package watcher

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// patience is for each query. With lookInterval it has a hung HNS told of within 10 s.
const patience = 4500 * time.Millisecond

// looker reads and judges the node, and tells what is new in the report.
type looker struct {
	*Watcher
	surveyor survey.Surveyor
	last     doctor.Report
	pace     pace
}

func newLooker(w *Watcher) *looker {
	return &looker{Watcher: w, surveyor: survey.Surveyor{
		Machine: w.Machine, Profile: w.Installer.Profile, Version: w.Version, HostIP: w.HostIP, Patience: patience,
	}}
}

// look returns the time to the next.
func (l *looker) look(ctx context.Context) time.Duration {
	node := l.surveyor.Read(ctx, l.runtime.get())
	if ctx.Err() != nil {
		return 0
	}
	gate.Record(ctx, l.Machine, node.Gate) // on a drained node no pod would, and the next boot needs it
	report := doctor.Judge(node, doctor.Options{})
	l.logFile.set(node.Log.Path)
	l.report.set(report)
	interval := l.pace.after(node.HNSTime)
	if !report.Ready { // the end of an outage is told of at once
		interval = lookInterval
	}
	if !report.Verdict.Silent() || l.last.Verdict.Silent() { // doctor too gives HNS more than one patience
		l.publish(report, interval)
	}
	l.tellVerdict(report.Verdict)
	for _, p := range report.CutOff {
		if !slices.ContainsFunc(l.last.CutOff, func(told doctor.Pod) bool { return told.Sandbox == p.Sandbox }) {
			l.tell(eventlog.Noted, "a pod is cut off: %s", p)
		}
	}
	l.last = report
	return interval
}

func (l *looker) tellVerdict(v hnsready.Verdict) {
	switch told := l.last.Verdict; {
	case v.Check == told.Check && v.State == told.State && v.Silent() == told.Silent():
	case v.Ready():
		l.tell(eventlog.Noted, "the node is ready")
	case v.Silent():
		l.tell(eventlog.Noted, "cannot tell whether the node is ready: %s", v)
	default:
		l.tell(eventlog.Noted, "the node is not ready: %s; %s", v, v.Remedy)
	}
}
