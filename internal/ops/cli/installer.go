package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func (c *command) installer() (*install.Installer, error) {
	self, err := c.machine.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("reading this program: %w", err)
	}
	return &install.Installer{Machine: c.machine, Profile: c.profile, Detect: c.detectWith, Service: c.service,
		Self: install.NewProgram(self, self.Size())}, nil
}

func (c *command) logPath(in *install.Installer) string {
	return c.find(in.Runtime).LogPath(c.machine.DefaultLog())
}

// carryOut prints a plan, and logs each step that it takes.
func (c *command) carryOut(in *install.Installer, plan install.Plan, dryRun bool) error {
	for _, warning := range plan.Warnings {
		c.say("warning: " + warning)
	}
	for _, change := range plan.Changes {
		c.say(change)
	}
	if dryRun {
		for _, step := range plan.Steps {
			c.say("would " + step.Description)
		}
		return nil
	}
	log := eventlog.New(c.logPath(in), eventlog.Caller{Verb: c.flags.Name(), Boot: c.machine.Clock().BootedThen})
	defer log.Close()
	return plan.Apply(func(step install.Step) {
		c.say("done: " + step.Description)
		log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: step.Description}, 0)
	})
}

func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (c *command) newWatcher(in *install.Installer) *watcher.Watcher {
	return &watcher.Watcher{
		Machine: c.machine, Installer: in, State: survey.Watcher{Version: programVersion()},
		FindCrictl: containerd.FindCrictl, Stdout: c.stdout, Stderr: c.stderr,
	}
}

// runAsService ignores its arguments: those of an earlier release are taken over from the registration.
func (c *command) runAsService(ctx context.Context) error {
	in, err := c.installer()
	if err != nil {
		return err
	}
	w := c.newWatcher(in)
	w.State.IsService = true
	return services.Run(ctx, func(ctx context.Context) {
		if w.Run(ctx) != nil {
			os.Exit(exitProblem) // Windows restarts only a service that dies without reporting a stop
		}
	})
}

func (c *command) uninstall(ctx context.Context) error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "run as the chart's pod: remove either binary, and keep running afterwards")
	if err := c.parse(); err != nil {
		return err
	} else if *dryRun && *watch {
		return errDryWatch
	}
	if !*watch {
		return c.remove(ctx, *dryRun)
	}
	if err := c.removeEitherBinary(ctx); err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	<-ctx.Done()
	return nil
}

func (c *command) remove(ctx context.Context, dryRun bool) error {
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	in := &install.Installer{Machine: c.machine, Profile: c.profile, Detect: c.detectWith, Service: c.service}
	_, _ = in.Load(c.given) // It does not matter here if a setting is lost, or a config cannot be read.
	s := in.Settings
	s.ConfDir, s.BinDir = cmp.Or(c.given.Conf, s.ConfDir), cmp.Or(c.given.Bin, s.BinDir)
	in.Use(s)
	logFile := c.logPath(in)
	plan, err := in.PlanRemoval()
	if err != nil {
		return fmt.Errorf("nothing removed: %w", err)
	}
	if other, isRunning := survey.RunningWatcher(ctx, c.machine); isRunning && !other.IsService {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the watcher, %s, runs on until it is stopped", other))
	}
	if len(plan.Steps) == 0 {
		c.say("nothing to change: not installed in " + in.Runtime.Conf)
	}
	if err := c.carryOut(in, plan, dryRun); err != nil || dryRun || len(plan.Steps) == 0 {
		return err
	}
	if !plan.OtherBinaryStays {
		_, _ = os.Remove(c.machine.SettingsDir()), c.machine.DeleteVolatileTexts() // neither does harm if it stays
	}
	if logFile != "" {
		c.say("the log stays at " + logFile)
	}
	return nil
}
