package install

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// PlanRemoval plans the way back: the config first and the binary last.
func (in *Installer) PlanRemoval() (Plan, error) {
	paths, err := confdir.List(in.Runtime.Conf)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	var remove []string
	for _, path := range paths {
		file, broken := netconf.LoadFile(path)
		switch own, namesUs := confdir.IsOwn(path), in.Profile.WrapperIn(file) >= 0; {
		case own && (namesUs || broken != nil):
			remove = append(remove, path)
		case own:
			plan.Warnings = append(plan.Warnings, path+" belongs to hnsgate's other binary, and stays")
			plan.OtherBinaryStays = true
		case namesUs:
			return Plan{}, &refusal{fmt.Sprintf("%s names %s, so its pods would fail without the binary", path,
				in.Profile.Name), "take that edit out first"}
		}
	}
	if !plan.OtherBinaryStays {
		remove = slices.Concat(remove, in.withdrawnPaths(), []string{in.skipFile()})
	}
	binary := in.binary(in.Profile.InstallAs)
	plan.Steps = removals(slices.Concat(remove, []string{in.backupPath()}, in.strayConfigs(), []string{binary},
		files.Beside(binary, ".tmp"), files.Beside(binary, ".old")))
	return plan, nil
}

// MetricsRemoval plans the removal of a watcher's metrics file, which would go on saying that the node is ready.
// It leaves a file that is not hnsgate's.
func MetricsRemoval(path string) []Step {
	data, err := files.ReadTrusted(path, netconf.MaxFileSize)
	if err != nil || !bytes.HasPrefix(data, []byte("# HELP hnsgate_")) {
		return nil
	}
	return []Step{NewStep("remove "+path, func() error {
		return files.InFolder(filepath.Dir(path), func() error {
			return files.WhileInUse(func() error { return os.Remove(path) })
		})
	})}
}
