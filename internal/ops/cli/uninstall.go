package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

func (c *command) uninstall(ctx context.Context) error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "run as the chart's pod: remove either binary, and keep running afterwards")
	if err := c.parse(); err != nil {
		return err
	}
	if *dryRun && *watch {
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

// remove takes this one of hnsgate's two binaries off the node.
func (c *command) remove(ctx context.Context, dryRun bool) error {
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	in := c.loadForRemoval()
	// Only our config says where the log is, so this must be asked before that goes.
	logFile := c.logPath(in)
	plan, err := in.PlanRemoval()
	if err != nil {
		return fmt.Errorf("nothing removed: %w", err)
	}
	other, isRunning := survey.RunningWatcher(ctx, c.machine)
	if isRunning && !other.IsService {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the watcher, %s, runs on until it is stopped", other))
	}
	if len(plan.Steps) == 0 {
		c.say("nothing to change: not installed in " + in.Runtime.Conf)
	}
	if err := c.carryOut(in, plan, dryRun); err != nil {
		return err
	}
	if dryRun || len(plan.Steps) == 0 {
		return nil
	}

	if !plan.OtherBinaryStays {
		_ = os.Remove(c.machine.SettingsDir()) // The folder stays if it has other files, which does no harm.
		_ = c.machine.DeleteVolatileTexts()    // If this fails, they go at the next reboot.
	}
	if logFile != "" {
		c.say("the log stays at " + logFile)
	}
	return nil
}

// loadForRemoval returns an installer that knows the stored folders, and looks in the given ones too.
func (c *command) loadForRemoval() *install.Installer {
	in := c.remover()
	_, _ = in.Load(c.given) // It does not matter here if a setting is lost, or a config cannot be read.
	s := in.Settings
	s.ConfDir = cmp.Or(c.given.Conf, s.ConfDir)
	s.BinDir = cmp.Or(c.given.Bin, s.BinDir)
	in.Use(s)
	return in
}
