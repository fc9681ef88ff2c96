package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/watcher"
)

// serviceCommand is how the service is started. It is not for people, so help leaves it out.
const serviceCommand = "service"

func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (c *command) newWatcher(f installFlags) (*watcher.Watcher, error) {
	in, err := c.installer(f)
	if err != nil {
		return nil, err
	}
	w := &watcher.Watcher{
		Machine: c.machine, Installer: in, Detect: c.detect, GivenConfDir: c.given.Conf,
		Version: programVersion(), HostIP: hostIP(), Pod: os.Getenv(podVariable),
		MetricsFile: f.metricsFile, Stdout: c.stdout, Stderr: c.stderr,
	}
	w.Repair, w.RepairSkip = f.repair, f.repairSkip
	w.Crictl, err = containerd.FindCrictl(f.crictl, in.Runtime)
	if !f.repair { // it can do without
		return w, nil
	}
	return w, err
}

func (c *command) watch(ctx context.Context, f installFlags) error {
	w, err := c.newWatcher(f)
	if err != nil {
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	w.Run(ctx)
	return nil
}

func (c *command) service(ctx context.Context) error {
	f, err := c.parseInstallFlags()
	if err != nil {
		return err
	}
	// install has found crictl. It may be away just now, in an upgrade, and the binary must still be put back.
	repair := f.repair
	f.repair = false
	w, err := c.newWatcher(f)
	if err != nil {
		return err
	}
	w.Crictl, w.Repair, w.IsService = cmp.Or(f.crictl, w.Crictl), repair, true
	return install.RunService(ctx, w.Run)
}
