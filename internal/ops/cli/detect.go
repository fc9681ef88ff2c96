package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

// detect finds the runtime. A flag overrules the settings, and those overrule what is detected.
func (c *command) detect() containerd.Runtime {
	stored := install.ReadStored(c.machine)
	given := containerd.Dirs{
		Conf: cmp.Or(c.given.Conf, stored.Settings.ConfDir),
		Bin:  cmp.Or(c.given.Bin, stored.Settings.BinDir),
	}
	return stored.Record.Correct(c.detectWith(given), given)
}

// detectWith finds the runtime, with these folders in the place of its own. It also moves this process to containerd's
// current drive. The records of pods, the leases, subnet.env and our own state all have paths without a drive letter.
func (c *command) detectWith(given containerd.Dirs) containerd.Runtime {
	// If the processes cannot be listed, services and files decide.
	processes, _ := c.machine.Processes(containerd.Programs...)
	for _, p := range processes {
		if p.Name == "containerd" {
			enterDriveOf(p.Dir)
		}
	}
	return containerd.Detect(c.machine.Path("/"), processes, given, c.profile.Plugins)
}

// find returns the entry in the runtime's config folder whose checks a command should run.
func (c *command) find(r containerd.Runtime) confdir.Found {
	return confdir.Find(c.profile, r.Conf, r.BinDirs()...)
}

// enterDriveOf changes to the drive of path, if it names one.
func enterDriveOf(path string) {
	if drive := filepath.VolumeName(path); drive != "" {
		// If this fails, reports still print whole paths, which show the drive that was used.
		_ = os.Chdir(drive + `\`)
	}
}
