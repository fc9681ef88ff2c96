package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/watcher"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// lockTimeout outlasts any other command that is changing the installation.
const lockTimeout = 2 * time.Minute

func (c *command) install(ctx context.Context) error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "keep running: restore the installation if it changes, and report on the node")
	service := c.flags.Bool("service", false,
		"run the watcher as a Windows service (default: if the bin folder is a link)")
	f, err := c.parseInstallFlags()
	switch {
	case err != nil:
		return err
	case *dryRun && *watch:
		return usageError{errors.New("--dry-run and --watch exclude each other")}
	case *service && *watch:
		return usageError{errors.New("--service and --watch exclude each other")}
	case *watch:
		return c.watch(ctx, f)
	}
	in, err := c.installer(f)
	if err != nil {
		return err
	}

	withService := install.NeedsService(in.Runtime.Bin)
	c.flags.Visit(func(given *flag.Flag) {
		if given.Name == "service" {
			withService = *service
		}
	})
	if !withService && (f.repair || f.metricsFile != "") {
		return usageError{errors.New("--repair and --metrics-file need --watch or --service")}
	}
	if f.repair { // the service's PATH is not this shell's
		found, err := containerd.FindCrictl(f.crictl, in.Runtime)
		if err != nil {
			c.say("warning: no pod is repaired yet: " + err.Error())
		}
		f.crictl = cmp.Or(found, f.crictl)
	}

	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	plan, err := c.planInstall(ctx, in, f, withService)
	if err != nil {
		return fmt.Errorf("nothing installed: %w", err)
	}
	if notice := netconf.SkipNotice(plan.Skipped()); notice != "" {
		c.say(notice)
	}
	if fault := in.Runtime.Fault; fault != nil {
		c.say("warning: the runtime's config cannot be read, so the folders may be wrong: " + fault.Text)
	}
	if len(plan.Steps) > 0 {
		c.say(fmt.Sprintf("config in %s, plugins in %s, from %s", in.Runtime.Conf, in.Runtime.Bin, in.Runtime.From))
	}
	if err := c.carryOut(plan, in.Runtime.Dirs, *dryRun, "already installed"); err != nil || *dryRun {
		return err
	}
	found := gate.Find(c.machine, c.profile, in.Runtime.Dirs)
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

func (c *command) installer(f installFlags) (*install.Installer, error) {
	self, err := install.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program: %w", err)
	}
	return &install.Installer{Profile: c.profile, Runtime: c.detect(), Options: &f.options, Self: self}, nil
}

// planInstall adds the service to the plan, and refuses one that a running watcher would undo.
func (c *command) planInstall(
	ctx context.Context, in *install.Installer, f installFlags, withService bool,
) (install.Plan, error) {
	plan, err := in.Plan()
	if err != nil {
		return plan, err
	}
	other, running := watcher.Running(ctx, c.machine)
	running = running && other.Watches(in.Runtime.Conf)
	if running && (!withService || !other.IsService) {
		if err := whyUndone(other, c.profile.Name, f.options, plan); err != nil {
			return plan, err
		}
	}
	if withService {
		err := in.AddService(&plan, c.serviceArgs(f))
		return plan, err
	}
	if !running && in.ServiceArgs() != nil {
		plan.Warnings = append(plan.Warnings, "the hnsgate service is stopped, and restores its own binary and flags "+
			"when it starts: run install --service to update it too")
	} else if !running && install.NeedsService(in.Runtime.Bin) {
		plan.Warnings = append(plan.Warnings, in.Runtime.Bin+" is a link, and an upgrade that moves it takes the wrapper "+
			"away: without the service every pod then fails until you run install again")
	}
	return plan, nil
}

// whyUndone returns an error if the running watcher would undo this installation.
func whyUndone(other watcher.Identity, program string, options install.Options, plan install.Plan) error {
	remedy := "stop it and start this binary's install --watch, or run helm upgrade if it is the chart's"
	if other.IsService {
		remedy = "run install --service, which updates the service too"
	}
	switch {
	case other.Removes || other.Program != program || !slices.Equal(other.Flags, options.Args()):
		return fmt.Errorf("the change would be undone, because a watcher with other flags is running as %s: %s",
			other, remedy)
	case other.Version != programVersion() || plan.ReplacesBinary:
		return fmt.Errorf("the change would be undone, because a watcher from another binary (version %s) "+
			"is running as %s: %s", other.Version, other, remedy)
	}
	return nil
}

func (c *command) carryOut(plan install.Plan, dirs containerd.Dirs, dryRun bool, ifNothing string) error {
	for _, warning := range plan.Warnings {
		c.say("warning: " + warning)
	}
	if len(plan.Steps) == 0 {
		c.say("nothing to change: " + ifNothing)
	}
	if !dryRun {
		logFile := gate.Find(c.machine, c.profile, dirs).LogFile()
		log := eventlog.New(logFile, eventlog.Caller{Verb: c.flags.Name(), Boot: c.machine.Clock().BootedThen})
		defer log.Close()
		return plan.Apply(func(step install.Step) {
			if !step.IsDetail {
				c.say("done: " + step.Description)
				log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: step.Description}, 0)
			}
		})
	}
	for _, step := range plan.Steps {
		if !step.IsDetail {
			c.say("would " + step.Description)
		}
	}
	return nil
}

// lookAfterInstall records today's network, which on a drained node no pod would
// before the next reboot, and warns of a flag that does not fit the node.
func (c *command) lookAfterInstall(ctx context.Context, found gate.Found) {
	look := found.Look(ctx, gate.PerQuery(gate.LookLimit))
	gate.Record(ctx, c.machine, look.Reading)
	if !look.Verdict().Failed() || found.Config.Interface == "" && !found.Config.NodeIP.IsValid() {
		return
	}
	without := found.Config
	without.Interface, without.NodeIP = "", netip.Prefix{}
	if found.With(without).Look(ctx, gate.Limits{Deadline: time.Now().Add(gate.LookLimit)}).Ready() {
		c.say(fmt.Sprintf("warning: only --interface or --node-ip keeps this node from being ready, so check its value: %s",
			look.Verdict()))
	}
}
