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
	surveyor  survey.Surveyor
	last      doctor.Report
	pace      pace
	forRepair chan doctor.Report // holds the latest, until repair is free to take it
}

func newLooker(w *Watcher) *looker {
	return &looker{Watcher: w, surveyor: survey.Surveyor{
		Machine: w.Machine, Profile: w.Installer.Profile, Version: w.Version, HostIP: w.HostIP, Patience: patience,
		Crictl: w.Crictl,
	}, forRepair: make(chan doctor.Report, 1)}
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
	if !report.Ready || len(node.Repairs.Unproven) > 0 || l.Repair && len(report.CutOff) > 0 { // its end is not to be late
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
	select {
	case <-l.forRepair:
	default:
	}
	l.forRepair <- report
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
