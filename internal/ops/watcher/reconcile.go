package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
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
	settled  bool             // it has said that all is in place
	shown    install.Settings // as they were last reported

	failed  string // the steps of the plan that failed
	pause   time.Duration
	retryAt time.Time
}

// start takes over what an earlier release has stored. It also has a round, so that the first look is of our config.
func (m *reconciler) start(ctx context.Context) time.Duration {
	in := m.Installer
	if unlock, err := install.Lock(ctx, m.Machine, time.Minute); err == nil {
		warnings, err := in.Load(in.Settings.Dirs())
		m.logFile.set(confdir.Find(in.Profile, in.Runtime.Conf, in.Runtime.Bin).LogPath(m.Machine.DefaultLog()))
		if err == nil && in.Settings.Mode != "" {
			plan := in.PlanChange(in.Settings)
			plan.Warnings = warnings
			m.problem.update(m.Watcher, m.apply(plan))
		}
		unlock()
	}
	return m.reconcile(ctx)
}

// plan reads the settings. Without them it has no steps, and the watcher reports on the folders that it last knew.
func (m *reconciler) plan() install.Plan {
	in := m.Installer
	s, err := install.LoadSettings(m.Machine)
	if errors.Is(err, fs.ErrNotExist) {
		s.ConfDir, s.BinDir = in.Settings.ConfDir, in.Settings.BinDir
	} else if err != nil {
		s = in.Settings
	}
	wasRefused := m.problem.last != "" && m.failed == "" // perhaps because the folders have moved
	if wasRefused || s.Dirs() != in.Settings.Dirs() || time.Since(m.detected) >= detectInterval {
		in.Use(s)
		m.detected = time.Now()
	}
	in.Settings = s
	m.settings.set(s)
	m.runtime.set(in.Runtime)
	if err != nil {
		return install.Plan{Problem: fmt.Errorf("the watcher changes nothing, and stops no pod: %w", err)}
	} else if !reflect.DeepEqual(s, m.shown) {
		m.shown = s
		m.report(eventlog.Noted, "settings: %s", s)
	}
	return in.Plan()
}

func stepsOf(plan install.Plan) (all string) {
	for _, step := range plan.Steps {
		all += step.Description
	}
	return all
}

func (m *reconciler) reconcile(ctx context.Context) time.Duration {
	plan := m.plan()
	var failure error
	if len(plan.Steps) > 0 {
		if stepsOf(plan) == m.failed && time.Now().Before(m.retryAt) {
			return reconcileInterval
		}
		unlock, err := install.Lock(ctx, m.Machine, time.Minute)
		if err != nil {
			return reconcileInterval
		}
		defer unlock()
		plan = m.plan() // another process may have been first
		failure = m.apply(plan)
	}
	if failure == nil || m.failed != stepsOf(plan) {
		m.failed, m.pause = "", reconcileInterval
	}
	if failure != nil {
		m.failed, m.pause = stepsOf(plan), min(2*m.pause, maxRetryPause)
		m.retryAt = time.Now().Add(m.pause)
	}
	err := cmp.Or(failure, plan.Problem)
	m.problem.update(m.Watcher, err)
	if err == nil && !m.settled && len(plan.Steps) == 0 {
		m.report(eventlog.Noted, "installed as %s", plan.Ours.Path)
	}
	m.settled = err == nil
	return reconcileInterval
}

func (m *reconciler) apply(plan install.Plan) error {
	err := plan.Apply(func(step install.Step) { m.report(eventlog.Reconciled, "done: %s", step.Description) })
	for _, warning := range plan.Warnings {
		if err == nil && len(plan.Steps) > 0 {
			m.report(eventlog.Noted, "warning: %s", warning)
		}
	}
	return err
}
