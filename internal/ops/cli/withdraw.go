package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/ops/watcher"
)

// withdraw is the preStop hook of the chart's pod. No pod may follow, and a config without a
// watcher fails every ADD once an upgrade of the distribution has taken the binary away.
func (c *command) withdraw(ctx context.Context) error {
	if err := c.parse(); err != nil {
		return err
	}
	unlock, err := install.Lock(ctx, c.machine, lockTimeout)
	if err != nil {
		return err
	}
	defer unlock()
	other, isWatched := survey.RunningWatcher(ctx, c.machine)
	if isWatched && (other.Pod == "" || other.Pod != os.Getenv(podVariable)) {
		c.say(fmt.Sprintf("nothing to change: the watcher, %s, stays, and looks after the config", other))
		return nil
	}
	if isWatched {
		if err := watcher.StopReconciling(c.machine); err != nil {
			return err
		}
	}
	in := c.newInstaller()
	return c.carryOut(in.PlanWithdrawal("no watcher will look after it"), in.Runtime.Dirs, false, "no config is installed")
}
