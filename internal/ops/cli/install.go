package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// lockTimeout outlasts any other command that is changing the installation.
const lockTimeout = 2 * time.Minute

func (c *command) install(ctx context.Context) error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "keep running: restore the installation if it changes, and report on the node")
	service := c.flags.Bool("service", false,
		"run the watcher as a Windows service (default: unless another watcher is running)")
	f, err := c.parseInstallFlags()
	switch {
	case err != nil:
		return err
	case *dryRun && *watch:
		return usageError{errors.New("--dry-run and --watch exclude each other")}
	case *service && *watch:
		return usageError{errors.New("--service and --watch exclude each other")}
	}
	namesRepairFlag := f.crictl != "" || f.repairSkip != nil
	if *watch {
		if err := c.checkWatcherFlags(f, namesRepairFlag); err != nil {
			return err
		}
		return c.watch(ctx, f)
	}
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()

	other, isWatched := survey.RunningWatcher(ctx, c.machine)
	if !c.isGiven("service") {
		*service = install.HasService && (!isWatched || other.IsService)
	}
	if !*service && (f.repair || f.metricsFile != "") {
		return usageError{errors.New("--repair and --metrics-file need --watch or --service; " +
			"for the chart's watcher, set them in its values")}
	}
	registered := (&install.Installer{Profile: c.profile}).ServiceArgs()
	if err := cmp.Or(c.keepServiceFlags(registered), c.checkWatcherFlags(f, namesRepairFlag)); err != nil {
		return err
	}
	in, err := c.installer(f)
	if err != nil {
		return err
	}
	self := in.Self
	// A watcher that this command does not replace keeps its own binary in place.
	isWatched = isWatched && other.Watches(in.Runtime.Conf) && (!*service || !other.IsService)
	if isWatched && (other.Removes || other.Program != c.profile.Name) {
		return fmt.Errorf("nothing installed: the change would be undone by the watcher, %s: stop that first", other)
	} else if isWatched {
		in.Self = nil
	}

	plan, refusal := in.Plan()
	if refusal != nil && !plan.StoresOptions && (plan.Binary == "" || !f.options.IsZero()) {
		return fmt.Errorf("nothing installed: %w", refusal)
	}
	if isWatched && plan.Binary != "" && !self.IsAt(plan.Binary) {
		stays := fmt.Sprintf("the binary stays that of the watcher, %s, version %s: to change it, stop that "+
			"and start this binary's install --watch, or run helm upgrade if it is the chart's", other, other.Version)
		if f.options.IsZero() {
			return errors.New("nothing installed: " + stays)
		}
		plan.Warnings = append(plan.Warnings, stays)
	}
	if *service {
		if err := in.AddService(&plan, self, c.serviceArgs(c.withCrictl(f, in.Runtime))); err != nil {
			return fmt.Errorf("nothing installed: %w", err)
		}
	} else if !isWatched && install.HasService {
		plan.Warnings = append(plan.Warnings, "without a watcher nothing follows a change of the CNI config, or "+
			"puts back a binary that an upgrade has taken away: every pod then fails until you run install again")
	}
	return c.applyInstall(ctx, in, plan, refusal, *dryRun)
}

// withCrictl finds it for the service, whose PATH is not this shell's.
func (c *command) withCrictl(f *installFlags, runtime containerd.Runtime) *installFlags {
	if f.repair {
		found, err := containerd.FindCrictl(f.crictl, runtime)
		if err != nil {
			c.say("warning: no pod is repaired yet: " + err.Error())
		}
		f.crictl = cmp.Or(found, f.crictl)
	}
	return f
}

// applyInstall carries out a plan, and says how that leaves the node. refusal is why no source can be wrapped.
func (c *command) applyInstall(
	ctx context.Context, in *install.Installer, plan install.Plan, refusal error, dryRun bool,
) error {
	if notice := confdir.SkipNotice(plan.Settings.Skipped()); notice != "" {
		c.say(notice)
	}
	if fault := in.Runtime.Fault; fault != nil {
		c.say("warning: the runtime's config cannot be read, so the folders may be wrong: " + fault.Text)
	}
	if err := doctor.CheckSkip(plan.Settings.Skipped()); err != nil {
		c.say("warning: " + err.Error())
	}
	if refusal != nil && plan.Binary != "" {
		c.say("warning: " + refusal.Error())
	}
	if len(plan.Steps) > 0 {
		c.say(fmt.Sprintf("config in %s, plugins in %s, from %s", in.Runtime.Conf, in.Runtime.Bin, in.Runtime.From))
	}
	if err := c.carryOut(plan, in.Runtime.Dirs, dryRun, "already installed"); err != nil || dryRun {
		return err
	}
	in.BackUp()
	if plan.Binary == "" {
		return fmt.Errorf("the settings are stored, but hnsgate's config is withdrawn: %w", refusal)
	}
	found := c.find(in.Runtime.Dirs)
	c.lookAfterInstall(ctx, found)
	c.say(modeNotice(found.Config))
	return nil
}

func modeNotice(conf netconf.Config) string {
	switch {
	case !conf.DelegateOnTimeout:
		return fmt.Sprintf("mode enforce: a new pod is held until the network is ready, for up to %s at each try",
			conf.Timeout)
	case conf.Timeout > 0:
		return fmt.Sprintf("mode observe: a new pod is held for up to %s, and then starts even if a check fails",
			conf.Timeout)
	}
	return "mode observe: no pod is held, and the log shows which would have been"
}

func (c *command) installer(f *installFlags) (*install.Installer, error) {
	self, err := install.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program: %w", err)
	}
	in := c.newInstaller()
	in.Options, in.Self = f.options, self
	return in, nil
}

func (c *command) newInstaller() *install.Installer {
	return &install.Installer{Profile: c.profile, Runtime: c.detect(), StateDir: c.machine.StateDir()}
}

func (c *command) carryOut(plan install.Plan, dirs containerd.Dirs, dryRun bool, ifNothing string) error {
	for _, warning := range plan.Warnings {
		c.say("warning: " + warning)
	}
	if len(plan.Steps) == 0 {
		c.say("nothing to change: " + ifNothing)
	}
	if dryRun {
		for _, step := range plan.Steps {
			c.say("would " + step.Description)
		}
		return nil
	}
	caller := eventlog.Caller{Verb: c.flags.Name(), Boot: c.machine.Clock().BootedThen}
	log := eventlog.New(c.find(dirs).LogPath(c.machine.DefaultLog()), caller)
	defer log.Close()
	return plan.Apply(func(step install.Step) {
		c.say("done: " + step.Description)
		log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: step.Description}, 0)
	})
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
