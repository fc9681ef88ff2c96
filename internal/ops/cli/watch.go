package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// serviceCommand is how the service is started. It is not for people, so help leaves it out.
const serviceCommand = "service"

func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (c *command) newWatcher(f *installFlags) (*watcher.Watcher, error) {
	in, err := c.installer(f)
	if err != nil {
		return nil, err
	}
	if f.metricsFile != "" {
		f.metricsFile = files.Abs(f.metricsFile)
	}
	return &watcher.Watcher{
		Machine: c.machine, Installer: in, Detect: c.detect, HostIP: hostIP(),
		State:      survey.Watcher{Version: programVersion(), ConfDir: c.given.Conf, Pod: os.Getenv(podVariable)},
		FindCrictl: func(r containerd.Runtime) (string, error) { return containerd.FindCrictl(f.crictl, r) },
		Repair:     f.repair, RepairSkip: f.repairSkip, MetricsFile: f.metricsFile, Stdout: c.stdout, Stderr: c.stderr,
	}, nil
}

func (c *command) watch(ctx context.Context, f *installFlags) error {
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
	w, err := c.newWatcher(f)
	if err != nil {
		return err
	}
	w.State.IsService = true
	return install.RunService(ctx, w.Run)
}
