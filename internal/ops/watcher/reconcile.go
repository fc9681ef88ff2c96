package watcher

import (
	"cmp"
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

const (
	// The folders are polled. A watch on one would not see the link to it move.
	reconcileInterval = time.Second
	detectInterval    = 5 * time.Second
	// A step that fails touches the config folder, which makes containerd reload. So
	// the pause before the same plan is tried again doubles, up to this.
	maxRetryPause = time.Minute
)

type reconciler struct {
	*Watcher
	detected time.Time
	problem  problem
	settled  bool // it has said that all is in place

	skipNotice string // as it was last reported

	failed  string // the first step of the plan that failed
	pause   time.Duration
	retryAt time.Time
}

func (m *reconciler) isStopping() bool { return m.Machine.VolatileText(stoppingName) != "" }

func (m *reconciler) reconcile(ctx context.Context) {
	if m.isStopping() {
		return
	}
	wasRefused := m.problem.last != "" && m.failed == "" // perhaps because the folders have moved
	if wasRefused || time.Since(m.detected) >= detectInterval {
		m.Installer.Runtime, m.detected = m.Detect(), time.Now()
		m.runtime.set(m.Installer.Runtime)
	}
	plan, err := m.Installer.Plan()
	if notice := confdir.SkipNotice(plan.Settings.Skipped()); err == nil && notice != m.skipNotice {
		m.skipNotice = notice
		m.report(eventlog.Noted, "%s", cmp.Or(notice, "nothing is skipped any more"))
	}
	switch {
	case len(plan.Steps) == 0:
		m.failed = ""
	case plan.Steps[0].Description == m.failed && time.Now().Before(m.retryAt):
		return
	default:
		plan, err = m.apply(ctx)
	}
	if ctx.Err() != nil || m.isStopping() {
		return
	}
	if plan.StoresOptions && m.failed == "" { // from now on the config has the settings, and install may change them
		m.Installer.Options = install.Options{}
	}
	m.Installer.BackUp()
	m.problem.update(m.Watcher, err)
	if err == nil && !m.settled && len(plan.Steps) == 0 {
		m.report(eventlog.Noted, "installed as %s", plan.Ours.Path)
	}
	m.settled = err == nil
}

func (m *reconciler) apply(ctx context.Context) (install.Plan, error) {
	unlock, err := install.Lock(ctx, m.Machine, time.Minute)
	if err != nil {
		return install.Plan{}, err
	}
	defer unlock()
	if m.isStopping() {
		return install.Plan{}, nil
	}
	plan, refusal := m.Installer.Plan() // another process may have been first
	next := 0
	err = plan.Apply(func(step install.Step) {
		next++
		m.report(eventlog.Reconciled, "done: %s", step.Description)
	})
	if err != nil {
		if m.failed != plan.Steps[next].Description {
			m.failed, m.pause = plan.Steps[next].Description, reconcileInterval
		}
		m.pause = min(2*m.pause, maxRetryPause)
		m.retryAt = time.Now().Add(m.pause)
		return plan, err
	}
	m.failed = ""
	for _, warning := range plan.Warnings {
		m.report(eventlog.Noted, "warning: %s", warning)
	}
	return plan, refusal
}
