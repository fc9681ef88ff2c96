package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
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
	// The last watcher of this boot has said where its metrics are. The next one replaces that.
	metricsFile := survey.LastWatcher(c.machine).MetricsFile
	if !*watch {
		return c.remove(ctx, *dryRun, metricsFile)
	}

	ctx, stop := untilStopped(ctx)
	defer stop()
	if err := c.remove(ctx, false, metricsFile); err != nil {
		return err
	}
	waited := false
	self := survey.Watcher{Program: c.profile.Name, Version: programVersion(), ConfDir: c.given.Conf, Removes: true}
	release, ok := watcher.Claim(ctx, c.machine, func(other survey.Watcher) {
		waited = true
		c.say(fmt.Sprintf("waiting for the watcher that is already running to end: %s", other))
	})
	if !ok {
		return nil
	}
	defer release()
	watcher.Publish(c.machine, self)
	if waited { // it has installed again
		if err := c.remove(ctx, false, metricsFile); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return c.machine.DeleteVolatileTexts() // only this process's own identity is left there
}

// remove takes out the service first, which would otherwise install again.
func (c *command) remove(ctx context.Context, dryRun bool, metricsFile string) error {
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	in := c.newInstaller()
	logFile := c.find(in.Runtime.Dirs).LogPath(c.machine.DefaultLog())
	plan, err := in.PlanRemoval()
	if err != nil {
		return fmt.Errorf("nothing removed: %w", err)
	}
	plan.Steps = append(in.PlanServiceRemoval(), plan.Steps...)
	other, running := survey.RunningWatcher(ctx, c.machine)
	watcherStays := running && !other.Removes && (!other.IsService || in.ServiceArgs() == nil)
	if watcherStays && other.Watches(in.Runtime.Conf) {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the watcher, %s, will install again unless it is stopped", other))
	}
	if !watcherStays && !plan.OtherBinaryStays {
		metricsFile = cmp.Or(services.Flag(in.ServiceArgs(), "metrics-file"), metricsFile)
		plan.Steps = append(plan.Steps, install.MetricsRemoval(metricsFile)...)
		// A running uninstall --watch keeps its identity there.
		if c.machine.HasVolatileTexts() && (!running || !other.Removes) {
			plan.Steps = append(plan.Steps, install.NewStep("remove "+volatile.Location, c.machine.DeleteVolatileTexts))
		}
	}
	err = c.carryOut(plan, in.Runtime.Dirs, dryRun, "not installed in "+in.Runtime.Conf)
	if err != nil || dryRun || len(plan.Steps) == 0 {
		return err
	}
	for _, path := range install.RemoveOldBinaries() {
		c.say(path + " is still running, and goes at the next reboot")
	}
	if logFile != "" {
		c.say("the log stays at " + logFile)
	}
	return nil
}
