package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/install"
)

// versionTimeout is how long an installed binary gets to print its version.
const versionTimeout = 5 * time.Second

// sayVersions prints the installed version and this one, if the wrapper or the service is about to be replaced.
func (c *command) sayVersions(ctx context.Context, self *install.Program, wrapper string) {
	paths := []string{wrapper}
	if c.service != nil {
		if line := c.service.CommandLine(); line != nil {
			paths = append(paths, line[0])
		}
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil || self.IsAt(path) {
			continue
		}
		installed := install.VersionAt(ctx, c.machine, c.profile.Name, path, versionTimeout)
		c.say(fmt.Sprintf("version: %s -> %s", cmp.Or(installed, "unknown"), programVersion()))
		return
	}
}
