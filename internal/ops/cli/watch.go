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
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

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
	files.EnterRuntimeDrive()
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
