package watcher

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// lookInterval is the time from one look to the next, while they take under 1% of HNS's time.
	lookInterval = 5 * time.Second
	// intervalPerLook keeps slower looks at that 1%, until the interval reaches maxLookInterval.
	intervalPerLook = 100
	maxLookInterval = 15 * time.Second
	// queryTimeout bounds each query. Together with lookInterval, it has a hung HNS reported within 10 s.
	queryTimeout = 4500 * time.Millisecond
)

// looker reads and judges the node, and reports what has changed.
type looker struct {
	*Watcher
	surveyor survey.Surveyor
	last     doctor.Report
	// network is the pod network as it was last known.
	network  string
	reported map[hnsready.Check]reportedFinding
	// quoted has the daemon's error that each finding last came with.
	quoted map[hnsready.Check]string
	// forRepair has the latest report, until repair is free to take it.
	forRepair chan doctor.Report
}

func newLooker(w *Watcher) *looker {
	return &looker{
		Watcher: w,
		surveyor: survey.Surveyor{
			Machine:   w.Machine,
			Profile:   w.Installer.Profile,
			Version:   w.State.Version,
			Timeout:   queryTimeout,
			IsWatcher: true,
		},
		reported:  map[hnsready.Check]reportedFinding{},
		quoted:    map[hnsready.Check]string{},
		forRepair: make(chan doctor.Report, 1),
	}
}

// look is one round. It returns the time to the next.
func (l *looker) look(ctx context.Context) time.Duration {
	node := l.read(ctx)
	if ctx.Err() != nil {
		return 0
	}
	// On a drained node no pod would record the network, and the next boot needs it.
	gate.Record(ctx, l.Machine, gate.Judge(node.Gate))
	report := doctor.Judge(node, doctor.Options{})
	// After a withdrawal, keep logging to the same file.
	if report.Installed.Mode != "off" || !l.logFile.isSet() {
		l.logFile.set(node.Log.Path)
	}
	l.lastReport.set(report)

	interval := l.intervalFor(node, report)
	// One timeout does not fail the probe.
	isFirstTimeout := report.Verdict.Silent() && !l.last.Verdict.Silent()
	if !isFirstTimeout {
		l.publishBrief(report, interval)
	}
	l.reportFindings(report)
	l.reportReadiness(report, node.Gate)
	l.reportCutOff(report.CutOff)
	l.offerToRepair(report)
	l.last = report
	return interval
}

// read ends well before the watcher would count as stuck. The next look goes on with the pods that are left.
func (l *looker) read(ctx context.Context) survey.Node {
	ctx, cancel := context.WithTimeout(ctx, stuckAfter/2)
	defer cancel()
	// Without crictl, each of the runtime's records counts as a running pod.
	l.surveyor.Crictl, _ = l.FindCrictl(l.settings.get().Crictl, l.runtime.get())
	return l.surveyor.Read(ctx, l.runtime.get())
}

// offerToRepair replaces a report that repair has not taken yet.
func (l *looker) offerToRepair(report doctor.Report) {
	select {
	case <-l.forRepair:
	default:
	}
	l.forRepair <- report
}

// intervalFor returns the time to the next look. That is short while the node is not ready, or a pod is being repaired.
func (l *looker) intervalFor(node survey.Node, report doctor.Report) time.Duration {
	willRepair := l.settings.get().Repair && len(report.CutOff) > 0
	if !report.Ready || willRepair || len(node.Repairs.Unverified) > 0 {
		return lookInterval
	}
	return intervalAfter(node.HNSTime)
}

// intervalAfter returns the time from the start of a look, which kept HNS busy for so long, to the next.
// The survey spaces its questions about the pods by itself.
func intervalAfter(hnsTime time.Duration) time.Duration {
	return min(max(intervalPerLook*hnsTime, lookInterval), maxLookInterval)
}
