package watcher

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

const (
	// reconcileInterval is how often the folders are polled. A watch on one would not see the link to it move.
	reconcileInterval = time.Second
	detectInterval    = 5 * time.Second
	// maxRetryPause bounds the pause before a plan that has failed is tried again. That pause doubles each time,
	// because a step that fails touches the config folder, which makes containerd reload.
	maxRetryPause = time.Minute
)

// reconciler makes the node match the settings, again and again.
type reconciler struct {
	*Watcher
	detectedAt time.Time
	// hadProblem is set if the last plan could not wrap a source, perhaps because the folders have moved.
	hadProblem bool
	retry      retry

	// These keep it from reporting the same thing twice.
	problem         problem
	settingsProblem problem
	saidInstalled   bool
	saidSettings    string
}

// start takes over what an earlier release has stored.
// It then runs one round, so that our config is in place before the watcher first checks the node.
func (r *reconciler) start(ctx context.Context) time.Duration {
	r.load(ctx)
	return r.reconcile(ctx)
}

func (r *reconciler) load(ctx context.Context) {
	unlock, err := install.Lock(ctx, r.Machine, time.Minute)
	if err != nil {
		return // Another hnsgate is installing, and the rounds read what that stores.
	}
	defer unlock()
	in := r.Installer
	warnings, err := in.Load(in.Settings.Dirs())
	found := confdir.Find(in.Profile, in.Runtime.Conf, in.Runtime.BinDirs()...)
	r.logFile.set(found.LogPath(r.Machine.DefaultLog()))

	// Only install replaces a settings file that is broken or deleted, so that the operator hears of it.
	if err != nil || !in.HasNeitherFile() || !in.HasSettings() {
		return
	}
	plan := in.PlanChange(in.Settings)
	plan.Warnings = warnings
	err = r.apply(plan)
	r.problem.update(r.Watcher, err)
}

// reconcile is one round. It returns the time to the next.
func (r *reconciler) reconcile(ctx context.Context) time.Duration {
	mustDetect := r.hadProblem || time.Since(r.detectedAt) >= detectInterval
	plan := r.plan(mustDetect)
	if len(plan.Steps) == 0 {
		r.conclude(plan, nil)
		return reconcileInterval
	}
	if r.retry.isTooSoon(plan) {
		return reconcileInterval
	}
	unlock, err := install.Lock(ctx, r.Machine, time.Minute)
	if err != nil {
		return reconcileInterval // Another hnsgate is changing the installation, and the next round tries again.
	}
	defer unlock()
	// Another process may have been first, and may have found the runtime in other folders.
	plan = r.plan(true)
	failure := r.apply(plan)
	r.conclude(plan, failure)
	return reconcileInterval
}

// plan reads the settings, or what was last applied if they cannot be used, and plans from those.
func (r *reconciler) plan(mustDetect bool) install.Plan {
	in := r.Installer
	s := in.Reload()
	if mustDetect || s.Dirs() != in.Settings.Dirs() {
		in.Use(s)
		r.detectedAt = time.Now()
	}
	in.Settings = s
	r.settings.set(s)
	r.runtime.set(in.Runtime)
	r.reportSettings()

	if !in.HasSettings() {
		// Nothing could mend a config of ours that is left.
		plan := in.PlanWithdrawal(false)
		plan.Problem = errNoSettings
		return plan
	}
	plan := in.Plan()
	in.TrackSource(plan.Status)
	return plan
}

var errNoSettings = errors.New("the watcher has no settings, and installs nothing until you run install")

func (r *reconciler) reportSettings() {
	in := r.Installer
	var fault error
	if in.SettingsFault != nil && in.HasSettings() {
		fault = fmt.Errorf("the watcher goes on with what was last applied, but stops no pod: %w", in.SettingsFault)
	}
	r.settingsProblem.update(r.Watcher, fault)
	if settings := in.Settings.String(); in.HasSettings() && settings != r.saidSettings {
		r.saidSettings = settings
		r.report(eventlog.Noted, "settings: %s", settings)
	}
}

// apply takes a plan's steps and reports each. It reports the warnings only if the plan has changed something.
func (r *reconciler) apply(plan install.Plan) error {
	err := plan.Apply(func(step install.Step) { r.report(eventlog.Reconciled, "done: %s", step.Description) })
	if err != nil || len(plan.Steps) == 0 {
		return err
	}
	for _, warning := range plan.Warnings {
		r.report(eventlog.Noted, "warning: %s", warning)
	}
	return nil
}

// conclude reports how a round has left the node, if that is news.
func (r *reconciler) conclude(plan install.Plan, failure error) {
	r.retry.note(plan, failure)
	r.hadProblem = plan.Problem != nil && failure == nil
	err := failure
	if err == nil {
		err = plan.Problem
	}
	r.problem.update(r.Watcher, err)
	if err == nil && !r.saidInstalled && len(plan.Steps) == 0 {
		r.report(eventlog.Noted, "installed as %s", plan.Ours.Path)
	}
	r.saidInstalled = err == nil
}

// retry spaces out the tries of a plan that keeps failing. Any other plan is tried at once.
type retry struct {
	steps string
	pause time.Duration
	at    time.Time
}

func (r *retry) isTooSoon(plan install.Plan) bool {
	return stepsOf(plan) == r.steps && time.Now().Before(r.at)
}

func (r *retry) note(plan install.Plan, failure error) {
	if failure == nil {
		*r = retry{}
		return
	}
	if steps := stepsOf(plan); steps != r.steps {
		*r = retry{steps: steps, pause: reconcileInterval}
	}
	r.pause = min(2*r.pause, maxRetryPause)
	r.at = time.Now().Add(r.pause)
}

func stepsOf(plan install.Plan) string {
	var descriptions []string
	for _, step := range plan.Steps {
		descriptions = append(descriptions, step.Description)
	}
	return strings.Join(descriptions, "\n")
}
