package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

func (c *command) uninstall(ctx context.Context) error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "keep running afterwards, as a DaemonSet's pod must")
	switch err := c.parse(); {
	case err != nil:
		return err
	case *dryRun && *watch:
		return usageError{errors.New("--dry-run and --watch exclude each other")}
	}
	if err := c.remove(ctx, *dryRun); err != nil || !*watch {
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
	if _, err := in.Load(c.given); err != nil && c.given.Conf == "" {
		return fmt.Errorf("nothing removed, as the folders are not known: %w; correct that, or pass --conf-dir", err)
	}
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
	for _, path := range install.RemoveOldBinaries() {
		c.say(path + " is still running, and goes at the next reboot")
	}
	if logFile != "" {
		c.say("the log stays at " + logFile)
	}
	return nil
}
