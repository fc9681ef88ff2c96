package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

const (
	// --watch polls. A watch on a folder would not see the link to it move.
	watchInterval = time.Second
	// rememberInterval is how often --watch asks HNS, for the boot check's sake.
	rememberInterval = 30 * time.Second
)

func (c *command) install(ctx context.Context) error {
	in := install.Installer{Profile: c.profile}
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	watch := c.flags.Bool("watch", false, "keep running, and keep the installation right")
	c.flags.BoolVar(&in.Options.Observe, "observe", false, "only log: never hold or fail a pod")
	c.flags.StringVar(&in.Options.Timeout, "timeout", "", "the longest `duration` that a pod waits (default: 20s)")
	c.flags.StringVar(&in.Options.NodeIP, "node-ip", "", "the `IP` or CIDR that the bound adapter must hold")
	c.flags.StringVar(&in.Options.Interface, "interface", "", "the `name` or * pattern of the bound adapter")
	if err := c.parse(); err != nil {
		return err
	}
	if err := in.Options.Check(c.profile); err != nil {
		return usageError{err}
	}
	if *dryRun && *watch {
		return usageError{errors.New("--dry-run and --watch exclude each other")}
	}
	self, err := os.Executable()
	if err == nil {
		in.Self, err = os.ReadFile(self)
	}
	if err != nil {
		return fmt.Errorf("reading this program: %w", err)
	}
	if *watch {
		c.keepInstalled(ctx, &in)
		return nil
	}

	in.Dirs = netconf.Detect(c.given)
	plan, err := in.Install()
	if err != nil {
		return fmt.Errorf("nothing installed: %w", err)
	}
	if err := c.carryOut(plan, *dryRun, "already installed"); err != nil || *dryRun {
		return err
	}
	c.remember(ctx, in.Dirs)
	return nil
}

func (c *command) uninstall() error {
	dryRun := c.flags.Bool("dry-run", false, "print what would change, and change nothing")
	if err := c.parse(); err != nil {
		return err
	}
	in := install.Installer{Profile: c.profile, Dirs: netconf.Detect(c.given)}
	plan, err := in.Uninstall()
	if err != nil {
		return fmt.Errorf("nothing removed: %w", err)
	}
	return c.carryOut(plan, *dryRun, "not installed in "+in.Dirs.Conf)
}

func (c *command) carryOut(plan install.Plan, dryRun bool, ifNothing string) error {
	if plan.Warning != "" {
		c.printf("warning: %s\n", plan.Warning)
	}
	if len(plan.Steps) == 0 {
		c.printf("nothing to change: %s\n", ifNothing)
	}
	for _, step := range plan.Steps {
		if dryRun {
			c.printf("would %s\n", step.Description)
			continue
		}
		if err := step.Do(); err != nil {
			return err
		}
		c.printf("done: %s\n", step.Description)
	}
	return nil
}

// keepInstalled runs until it is told to stop, and then leaves the installation
// in place. It reports each problem once and keeps trying.
func (c *command) keepInstalled(ctx context.Context, in *install.Installer) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	var remembered time.Time
	for last, first := "", true; ctx.Err() == nil; first = false {
		in.Dirs = netconf.Detect(c.given)
		plan, err := in.Install()
		if len(plan.Steps) > 0 || err == nil && (first || last != "") {
			err = errors.Join(err, c.carryOut(plan, false, "installed"))
		}
		if err == nil {
			last = ""
		} else if err.Error() != last {
			last = err.Error()
			c.complain(err)
		}
		if time.Since(remembered) > rememberInterval {
			c.remember(ctx, in.Dirs)
			remembered = time.Now()
		}
		select {
		case <-ctx.Done():
		case <-time.After(watchInterval):
		}
	}
}

// remember lets the boot check learn today's network. On a drained node no pod
// would teach it before the next reboot.
func (c *command) remember(ctx context.Context, dirs netconf.Dirs) {
	if found := check.Find(c.machine, c.profile, dirs); found.Wrapped && found.Needs.Boot {
		found.Look(ctx, check.Limits{Deadline: time.Now().Add(check.LookLimit), PastFailures: true}).Record(ctx)
	}
}
