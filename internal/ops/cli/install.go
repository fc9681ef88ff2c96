package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// lockTimeout outlasts any other command that is changing the installation.
const lockTimeout = 2 * time.Minute

var errDryWatch = usageError{errors.New("--dry-run and --watch exclude each other")}

// installation is one run of install.
type installation struct {
	*command
	in            *install.Installer
	flags         install.Flags
	dryRun, watch bool
	isPod         bool
	other         survey.Watcher // one that is running outside the service
	mayWatch      bool           // It is set once --watch has something to go on with.
}

func (c *command) install(ctx context.Context) (err error) {
	i := installation{command: c}
	c.flags.BoolVar(&i.dryRun, "dry-run", false, "print what would change, and change nothing")
	c.flags.BoolVar(&i.watch, "watch", false, "keep running as the watcher; with --service, print what that logs")
	c.flags.BoolVar(&i.isPod, "pod", false, "run as the chart's pod: leave a node that was switched off by hand")
	if i.flags, err = c.parseInstallFlags(); err != nil {
		return err
	} else if i.dryRun && i.watch {
		return errDryWatch
	} else if i.in, err = c.installer(); err != nil {
		return err
	}
	if err = i.run(ctx); !i.watch || !i.mayWatch {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	if err != nil { // The watcher may yet mend it.
		c.complain(err)
	}
	if i.isWatcher() {
		return c.newWatcher(i.in).Run(ctx)
	}
	if i.isPod {
		go c.keepServiceRunning(ctx, i.in)
	}
	watcher.Follow(ctx, c.machine, func() string { return c.logPath(i.in) }, c.stdout)
	return nil
}

func (i *installation) isWatcher() bool { return i.watch && !i.flags.IsOn("service") }

// run changes the settings, and then does what the watcher does in one round.
func (i *installation) run(ctx context.Context) error {
	unlock, err := install.Lock(ctx, i.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	if other, isRunning := survey.RunningWatcher(ctx, i.machine); isRunning && !other.IsService {
		i.other = other
	}
	warnings, err := i.in.Load(i.given)
	if err != nil {
		return i.observeAnyway(fmt.Errorf("nothing installed: %w", err), false)
	}
	if i.in.HasBrokenSettings() && i.flags.Mode() == "" {
		// A watcher must start all the same, or nothing would keep our config working.
		i.mayWatch = true
		return fmt.Errorf("the settings are not changed: %w; correct that, or pass --observe or --enforce to start "+
			"from what was last applied", i.in.SettingsFault)
	}
	settings := i.newSettings()
	change := i.in.PlanChange(settings)
	i.in.Use(settings)
	if err := checkSettings(i.in, i.flags, i.watch || i.in.Settings.HasService() || i.other.PID != 0); err != nil {
		return usageError{err}
	}
	if plan := i.in.Plan(); i.isForOtherBinary(plan) {
		return fmt.Errorf("nothing installed: %w", plan.Problem)
	}
	change.Warnings = append(change.Warnings, warnings...)
	if err := i.carryOut(i.in, change, i.dryRun); err != nil {
		return i.observeAnyway(err, true)
	}
	i.mayWatch = true
	if i.isWatcher() {
		return nil
	}
	return i.apply(ctx, len(change.Steps) > 0)
}

// newSettings adds to the flags what only this process can know.
func (i *installation) newSettings() install.Settings {
	s := i.in.Settings.With(i.flags)
	if i.isPod {
		s = i.settingsForPod(i.in, s)
	}
	s.HostIP = cmp.Or(hostIP(), s.HostIP)
	if s.Service == nil && i.service != nil && !i.watch && i.other.PID == 0 {
		s.Service = new(true)
	}
	if s.Repair && s.HasService() { // the service's PATH is not this shell's
		found, err := containerd.FindCrictl(s.Crictl, i.detectWith(s.Dirs()))
		if s.Crictl = cmp.Or(found, s.Crictl); err != nil {
			i.say("warning: no pod is repaired yet: " + err.Error())
		}
	}
	return s
}

// isForOtherBinary keeps the wrong one of the two from taking the node over.
func (i *installation) isForOtherBinary(plan install.Plan) bool {
	fits := func(p profile.Profile) bool { return p.WrappableIn(plan.Source) >= 0 || p.WrapperIn(plan.Source) >= 0 }
	return plan.Problem != nil && plan.Ours.Path == "" && !fits(i.profile) && (fits(profile.Flannel) ||
		fits(profile.Calico))
}

// observeAnyway ends every hold although the settings cannot be changed.
func (i *installation) observeAnyway(cause error, removeService bool) error {
	plan := i.in.PlanWithdrawal(removeService)
	if !i.flags.IsOn("observe") || i.dryRun || len(plan.Steps) == 0 {
		return cause
	} else if err := i.carryOut(i.in, plan, false); err != nil {
		return fmt.Errorf("%w; %w", cause, err)
	}
	return fmt.Errorf("%w; hnsgate's config is removed, so that no pod is held: correct that, and run this again", cause)
}

// apply makes the node match the settings, and says how that leaves it.
func (i *installation) apply(ctx context.Context, hasChanged bool) error {
	in := i.in
	service, plan := in.PlanService(), in.Plan()
	if i.sayRisks(); i.other.PID != 0 && plan.Binary != "" && !in.Self.IsAt(plan.Binary) {
		i.say(fmt.Sprintf("warning: %s keeps its own version installed, %s, until you stop it", i.other, i.other.Version))
	}
	if len(plan.Steps) > 0 {
		i.say(fmt.Sprintf("config in %s, plugins in %s, from %s", plan.Runtime.Conf,
			strings.Join(plan.Runtime.BinDirs(), " and "), plan.Runtime.From))
	} else if len(service.Steps) == 0 && !hasChanged {
		i.say("nothing to change: already installed")
	}
	i.sayVersions(ctx, in.Self, plan.Binary)
	failure := errors.Join(i.carryOut(in, service, i.dryRun), i.carryOut(in, plan, i.dryRun))
	return i.conclude(ctx, plan, failure)
}

func (i *installation) sayRisks() {
	s := i.in.Settings
	if notice := confdir.SkipNotice(s.Gate().Skip); notice != "" {
		i.say(notice)
	}
	if err := doctor.CheckSkip(s.Gate().Skip); err != nil {
		i.say("warning: " + err.Error())
	}
	if fault := i.in.Runtime.Fault; fault != nil {
		i.say("warning: the runtime's config cannot be read, so the folders may be wrong: " + fault.Text)
	}
	if i.service != nil && !s.HasService() && i.other.PID == 0 {
		i.say("warning: without a watcher nothing follows a change of the CNI config, or " +
			"puts back a binary that an upgrade has taken away: every pod then fails until you run install again")
	}
}

// conclude says how the plan has left the node, and fails if that is not as it was asked to be.
func (i *installation) conclude(ctx context.Context, plan install.Plan, failure error) error {
	if err := i.unmet(plan, failure); err != nil {
		return err
	}
	if failure != nil {
		i.say("warning: " + failure.Error())
	} else if plan.Problem != nil {
		i.say("warning: " + plan.Problem.Error())
	}
	if i.dryRun || plan.State == install.WrappedByHand {
		return nil
	}
	if found := i.find(plan.Runtime); found.Wrapped {
		i.lookAfterInstall(ctx, found)
	}
	i.say(modeNotice(i.in.Settings))
	return nil
}

// unmet returns why the node is not as it was asked to be, or nil if it is.
func (i *installation) unmet(plan install.Plan, failure error) error {
	if plan.State == install.WrappedByHand && i.flags.IsOn("observe") {
		if edit := i.in.EditToObserve(plan.Source); edit != "" {
			return fmt.Errorf("pods are still held, as hnsgate never changes a config that you have wrapped: %s", edit)
		}
	}
	// All that the off switch promises is that our config holds no pod.
	hadConfig := plan.Ours.Path != ""
	isOff := i.flags.IsOn("observe") && i.onlyObserves()
	if hadConfig && isOff {
		return nil
	}
	if failure != nil {
		return failure
	}

	var settingsApply bool
	switch plan.State {
	case install.CanWrap, install.AwaitsSource:
		settingsApply = true
	case install.WrappedByHand:
		settingsApply = isOff || !i.isGiven("enforce", "timeout", "node-ip", "interface", "skip")
	case install.Keep:
		settingsApply = hadConfig
	case install.Withdraw:
		settingsApply = false
	}
	if !settingsApply {
		return fmt.Errorf("the settings are stored, but do not apply: %w", plan.Problem)
	}
	return nil
}

// onlyObserves reports whether no folder has a config that holds pods for longer than the settings say.
func (i *installation) onlyObserves() bool {
	for _, dir := range i.in.ConfDirs() {
		found := confdir.Find(i.profile, dir, i.in.Runtime.BinDirs()...)
		observes := found.DelegateOnTimeout && found.Timeout == i.in.Settings.Gate().Timeout
		if found.Wrapped && !observes {
			return false
		}
	}
	return true
}

func modeNotice(s install.Settings) string {
	notice := "mode observe: no pod is held, and the log shows which would have been"
	if timeout := s.Gate().Timeout; s.Mode == install.Enforce {
		return fmt.Sprintf("mode enforce: a new pod is held until the network is ready, for up to %s at each try", timeout)
	} else if timeout > 0 {
		notice = fmt.Sprintf("mode observe: a new pod is held for up to %s, and then starts even if a check fails", timeout)
	}
	if s.Repair {
		notice += "; repair stays on and restarts pods, until install --repair=false"
	}
	return notice
}

// lookAfterInstall records today's network, which on a drained node no pod would
// before the next reboot, and warns of a flag that does not fit the node.
func (c *command) lookAfterInstall(ctx context.Context, found confdir.Found) {
	_, look := found.Look(ctx, c.machine, gate.PerRead(quickRead))
	gate.Record(ctx, c.machine, look)
	if !look.Verdict().Failed() || found.Interface == "" && !found.NodeIP.IsValid() {
		return
	}
	found.Interface, found.NodeIP = "", netip.Prefix{}
	if _, without := found.Look(ctx, c.machine, gate.Limits{PerRead: quickRead}); without.Ready() {
		c.say(fmt.Sprintf("warning: only --interface or --node-ip keeps this node from being ready, so check its value: %s",
			look.Verdict()))
	}
}
