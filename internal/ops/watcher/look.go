package watcher

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// queryTimeout, with lookInterval, has a hung HNS reported within 10 s.
const queryTimeout = 4500 * time.Millisecond

// looker reads and judges the node, and reports what has changed.
type looker struct {
	*Watcher
	surveyor  survey.Surveyor
	last      doctor.Report
	network   string // as it was last known
	reported  map[hnsready.Check]reportedFinding
	quoted    map[hnsready.Check]string // the daemon's error that each last had
	forRepair chan doctor.Report        // has the latest, until repair is free to take it
}

func newLooker(w *Watcher) *looker {
	return &looker{
		Watcher: w,
		surveyor: survey.Surveyor{
			Machine: w.Machine, Profile: w.Installer.Profile, Version: w.State.Version,
			Timeout: queryTimeout, IsWatcher: true,
		},
		reported: map[hnsready.Check]reportedFinding{}, quoted: map[hnsready.Check]string{},
		forRepair: make(chan doctor.Report, 1),
	}
}

// look returns the time to the next.
func (l *looker) look(ctx context.Context) time.Duration {
	bounded, cancel := context.WithTimeout(ctx, stuckAfter/2) // the next look goes on with the pods that are left
	defer cancel()
	l.surveyor.Crictl, _ = l.FindCrictl(l.settings.get().Crictl, l.runtime.get()) // without it every record counts
	node := l.surveyor.Read(bounded, l.runtime.get())
	if ctx.Err() != nil {
		return 0
	}
	// On a drained node no pod would record anything, and the next boot needs it.
	gate.Record(ctx, l.Machine, gate.Judge(node.Gate))
	report := doctor.Judge(node, doctor.Options{})
	if report.Installed.Mode != "off" || l.logFile.value.Load() == nil { // or it stays where our config had it
		l.logFile.set(node.Log.Path)
	}
	l.lastReport.set(report)
	interval := intervalAfter(node.HNSTime)
	isRepairing := len(node.Repairs.Unverified) > 0 || l.settings.get().Repair && len(report.CutOff) > 0
	if !report.Ready || isRepairing { // poll quickly until this clears
		interval = lookInterval
	}
	if !report.Verdict.Silent() || l.last.Verdict.Silent() { // one timeout does not fail the probe
		l.publishBrief(report, interval)
	}
	l.reportFindings(report)
	l.reportReadiness(report, node.Gate)
	l.reportCutOff(report.CutOff)
	select {
	case <-l.forRepair:
	default:
	}
	l.forRepair <- report
	l.last = report
	return interval
}

const (
	// lookInterval is from one look to the next, while they take under 1% of HNS's time.
	lookInterval    = 5 * time.Second
	intervalPerLook = 100
	maxLookInterval = 15 * time.Second
)

// intervalAfter returns the time from the start of a look, which kept HNS busy for so long, to the next.
// The survey spaces its questions about the pods by itself.
func intervalAfter(hnsTime time.Duration) time.Duration {
	return min(max(intervalPerLook*hnsTime, lookInterval), maxLookInterval)
}
