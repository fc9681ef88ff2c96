package cli

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// This file has what install and uninstall do only as the chart's pod.

const (
	// serviceInterval is the time between two looks at the service. Windows restarts one that has died sooner.
	serviceInterval = 10 * time.Second
	// serviceRetryPause follows a start that has failed, because each try keeps other commands waiting.
	serviceRetryPause = 2 * time.Minute
)

// settingsForPod returns wanted, less what an operator has switched off on this node, and says what that is.
func (c *command) settingsForPod(in *install.Installer, wanted install.Settings) install.Settings {
	s, notices := in.SettingsForPod(wanted)
	for _, notice := range notices {
		c.say(notice)
	}
	return s
}

// keepServiceRunning starts the service whenever it is down, until ctx ends. A service can miss the 30 s that
// Windows gives it at boot, and Windows does not try again then.
func (c *command) keepServiceRunning(ctx context.Context, in *install.Installer) {
	for answer.Sleep(ctx, serviceInterval) {
		if err := c.startServiceIfDown(ctx, in); err != nil {
			c.complain(err)
			answer.Sleep(ctx, serviceRetryPause)
		}
	}
}

func (c *command) startServiceIfDown(ctx context.Context, in *install.Installer) error {
	if len(in.PlanServiceStart().Steps) == 0 {
		return nil
	}
	// Another command may have stopped the service to replace or remove it. So wait for that, and plan again.
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	return c.carryOut(in, in.PlanServiceStart(), false)
}

// removeEitherBinary takes the gate off the node, even if the chart's cni names the binary that is not installed.
func (c *command) removeEitherBinary(ctx context.Context) error {
	if err := c.remove(ctx, false); err != nil {
		return err
	}
	if c.checkRemoved() == nil {
		return nil
	}
	other := *c
	other.profile = profile.Flannel
	if c.profile.Name == profile.Flannel.Name {
		other.profile = profile.Calico
	}
	c.say("the node has " + other.profile.Name + ", which is removed as well")
	return other.remove(ctx, false)
}
