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

const (
	lookInterval = 5 * time.Second
	// patience is for each query. With lookInterval it has a hung HNS told of within 10 s.
	patience = 4500 * time.Millisecond
)

// looker reads and judges the node, and tells what is new in the report.
type looker struct {
	*Watcher
	surveyor survey.Surveyor
	last     doctor.Report
}

func newLooker(w *Watcher) *looker {
	return &looker{Watcher: w, surveyor: survey.Surveyor{
		Machine: w.Machine, Profile: w.Installer.Profile, Version: w.Version, HostIP: w.HostIP, Patience: patience,
	}}
}

func (l *looker) look(ctx context.Context) {
	node := l.surveyor.Read(ctx, l.runtime.get())
	if ctx.Err() != nil {
		return
	}
	gate.Record(ctx, l.Machine, node.Gate) // on a drained node no pod would, and the next boot needs it
	report := doctor.Judge(node, doctor.Options{})
	l.logFile.set(node.Log.Path)
	l.report.set(report)
	l.tellVerdict(report.Verdict)
	for _, p := range report.CutOff {
		if !slices.ContainsFunc(l.last.CutOff, func(told doctor.Pod) bool { return told.Sandbox == p.Sandbox }) {
			l.tell(eventlog.Noted, "a pod is cut off: %s", p)
		}
	}
	l.last = report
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
