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
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// untilStopped returns a context that ends when the process is asked to stop, and the function that releases it.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (c *command) newWatcher(in *install.Installer) *watcher.Watcher {
	return &watcher.Watcher{
		Machine:    c.machine,
		Installer:  in,
		State:      survey.Watcher{Version: programVersion()},
		FindCrictl: containerd.FindCrictl,
		Stdout:     c.stdout,
		Stderr:     c.stderr,
	}
}

// runAsService runs the watcher as the Windows service. It ignores its arguments: those of an earlier release are
// taken over from the registration.
func (c *command) runAsService(ctx context.Context) error {
	in, err := c.installer()
	if err != nil {
		return err
	}
	w := c.newWatcher(in)
	w.State.IsService = true
	return services.Run(ctx, func(ctx context.Context) {
		// The watcher has logged the error. Windows restarts only a service that dies without reporting a stop.
		if err := w.Run(ctx); err != nil {
			os.Exit(exitProblem)
		}
	})
}
