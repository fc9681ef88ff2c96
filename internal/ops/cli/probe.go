package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// These are the values of doctor's --expect, with which the chart's probe says what its pod should have done.
const (
	expectInstalled = "installed"
	expectRemoved   = "removed"
)

const notInstalled = "hnsgate is not installed on this node. If it was uninstalled by hand, delete this pod to " +
	"install it again, or take the node out of the release. Otherwise this pod's log says why"

// probeRemoval prints one line, and fails unless the gate is gone. The state of the pod network does not count,
// so that an unready node does not stall the removal from a fleet.
func (c *command) probeRemoval() error {
	if err := c.checkRemoved(); err != nil {
		c.say("hnsgate is not removed yet: " + err.Error())
		return errReported
	}
	c.say("removed")
	return nil
}

// checkRemoved returns an error that names the first part of an installation that is left, of either binary.
func (c *command) checkRemoved() error {
	if c.service != nil && (c.service.StartsAtBoot() || c.service.IsRunning()) {
		return fmt.Errorf("the service %s is still there", services.OwnName)
	}
	paths, err := confdir.List(c.detect().Conf)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if confdir.IsOwn(path) || namesWrapper(path) {
			return fmt.Errorf("%s still runs it", path)
		}
	}
	if path := c.storedFile(); path != "" {
		return fmt.Errorf("%s is still there", path)
	}
	return nil
}

func namesWrapper(path string) bool {
	file, _ := netconf.LoadFile(path) // A config that does not load runs no plugin.
	return profile.Flannel.WrapperIn(file) >= 0 || profile.Calico.WrapperIn(file) >= 0
}

// storedFile returns the path of the settings or of the record, or "" if both are known to be absent.
// install writes them first, and uninstall removes them last.
func (c *command) storedFile() string {
	for _, path := range []string{install.SettingsPath(c.machine), install.RecordPath(c.machine)} {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
	}
	return ""
}
