package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// installation is one run of install.
type installation struct {
	*command
	in *install.Installer
	// asked has the flags that change a setting.
	asked  install.Flags
	dryRun bool
	watch  bool
	isPod  bool

	// other is a watcher that is running outside the service. It is zero if there is none.
	other survey.Watcher
	// mayWatch is set once --watch has something to go on with, even if the run then fails.
	mayWatch bool
}

func (c *command) install(ctx context.Context) error {
	i := installation{command: c}
	if err := i.parseFlags(); err != nil {
		return err
	}
	in, err := c.installer()
	if err != nil {
		return err
	}
	i.in = in

	err = i.run(ctx)
	if !i.watch || !i.mayWatch {
		return err
	}
	if err != nil {
		// The watcher may yet mend it.
		c.complain(err)
	}
	return i.keepRunning(ctx)
}

// isWatcher reports whether this process becomes the watcher.
func (i *installation) isWatcher() bool { return i.watch && !i.asked.IsOn("service") }

func (i *installation) hasOtherWatcher() bool { return i.other.PID != 0 }

// keepRunning is the watcher, or prints what the service logs, until the process is stopped.
func (i *installation) keepRunning(ctx context.Context) error {
	ctx, stop := untilStopped(ctx)
	defer stop()
	if i.isWatcher() {
		return i.newWatcher(i.in).Run(ctx)
	}
	if i.isPod {
		go i.keepServiceRunning(ctx, i.in)
	}
	watcher.Follow(ctx, i.machine, func() string { return i.logPath(i.in) }, i.stdout)
	return nil
}

// run stores the settings. Unless this process becomes the watcher, it then makes the node match them.
func (i *installation) run(ctx context.Context) error {
	unlock, err := install.Lock(ctx, i.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	other, isRunning := survey.RunningWatcher(ctx, i.machine)
	if isRunning && !other.IsService {
		i.other = other
	}

	warnings, err := i.in.Load(i.given)
	if err != nil {
		return i.observeAnyway(fmt.Errorf("nothing installed: %w", err), false)
	}
	if i.in.HasBrokenSettings() && i.asked.Mode() == "" {
		// A watcher must start all the same, or nothing would keep our config working.
		i.mayWatch = true
		return fmt.Errorf("the settings are not changed: %w; correct that, or pass --observe or --enforce to start "+
			"from what was last applied", i.in.SettingsFault)
	}

	change, err := i.planChange()
	if err != nil {
		return err
	}
	change.Warnings = append(change.Warnings, warnings...)
	if err := i.carryOut(i.in, change, i.dryRun); err != nil {
		return i.observeAnyway(err, true)
	}
	i.mayWatch = true
	i.sayVersions(ctx, i.in.Self, i.in.Plan().Binary)
	if i.isWatcher() {
		return nil
	}
	return i.apply(ctx, len(change.Steps) > 0)
}

// planChange returns the plan that stores the new settings, and makes the installer use them. It refuses settings that
// do not fit each other or the node.
func (i *installation) planChange() (install.Plan, error) {
	settings := i.newSettings()
	change := i.in.PlanChange(settings)
	i.in.Use(settings)
	if err := i.checkSettings(); err != nil {
		return install.Plan{}, usageError{err}
	}
	if plan := i.in.Plan(); i.isForOtherBinary(plan) {
		return install.Plan{}, fmt.Errorf("nothing installed: %w", plan.Problem)
	}
	return change, nil
}

// newSettings returns the settings as the flags change them, with what only this process can know.
func (i *installation) newSettings() install.Settings {
	s := i.in.Settings.With(i.asked)
	if i.isPod {
		s = i.settingsForPod(i.in, s)
	}
	if ip := hostIP(); ip.IsValid() {
		s.HostIP = ip
	}
	isWatchedWithoutService := i.watch || i.hasOtherWatcher()
	if s.Service == nil && i.service != nil && !isWatchedWithoutService {
		s.Service = new(true)
	}
	// The service does not have this shell's PATH, so it is told where crictl is.
	if s.Repair && s.HasService() {
		found, err := containerd.FindCrictl(s.Crictl, i.detectWith(s.Dirs()))
		if err != nil {
			i.say("warning: no pod is repaired yet: " + err.Error())
		}
		if found != "" {
			s.Crictl = found
		}
	}
	return s
}

// isForOtherBinary reports whether the source is for hnsgate's other binary. This one must then leave the node alone.
func (i *installation) isForOtherBinary(plan install.Plan) bool {
	fits := func(p profile.Profile) bool { return p.WrappableIn(plan.Source) >= 0 || p.WrapperIn(plan.Source) >= 0 }
	if plan.Problem == nil || plan.Ours.Path != "" || fits(i.profile) {
		return false
	}
	return fits(profile.Flannel) || fits(profile.Calico)
}

// observeAnyway lets --observe end every hold although the settings cannot be changed. It returns cause, with what it
// has done about that.
func (i *installation) observeAnyway(cause error, removeService bool) error {
	if !i.asked.IsOn("observe") || i.dryRun {
		return cause
	}
	plan := i.in.PlanWithdrawal(removeService)
	if len(plan.Steps) == 0 {
		return cause
	}
	if err := i.carryOut(i.in, plan, false); err != nil {
		return fmt.Errorf("%w; %w", cause, err)
	}
	if i.hasOtherWatcher() {
		return fmt.Errorf("%w; hnsgate's config is removed, but %s will put it back: stop that, and run this again",
			cause, i.other)
	}
	return fmt.Errorf("%w; hnsgate's config is removed, so that no pod is held: correct that, and run this again", cause)
}

// apply makes the node match the settings, and says how that leaves it.
func (i *installation) apply(ctx context.Context, settingsChanged bool) error {
	service := i.in.PlanService()
	plan := i.in.Plan()
	i.sayRisks(plan)
	switch {
	case len(plan.Steps) > 0:
		r := plan.Runtime
		i.say(fmt.Sprintf("config in %s, plugins in %s, from %s", r.Conf, strings.Join(r.BinDirs(), " and "), r.From))
	case len(service.Steps) == 0 && !settingsChanged && plan.State != install.Withdraw:
		i.say("nothing to change: already installed")
	}

	// The folders are brought up to date even if the service cannot be.
	errService := i.carryOut(i.in, service, i.dryRun)
	errFolders := i.carryOut(i.in, plan, i.dryRun)
	return i.conclude(ctx, plan, errors.Join(errService, errFolders))
}
