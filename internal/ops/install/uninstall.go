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
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// PlanRemoval plans the way back: the service, which would undo the rest, then the config, and then the binary.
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
	if in.Service != nil && in.Service.CommandLine() != nil && in.ownService() == nil {
		plan.OtherBinaryStays = true
	}
	for _, binary := range in.binaries(in.Profile.InstallAs) {
		remove = slices.Concat(remove, []string{binary}, files.Beside(binary, ".tmp"), files.Beside(binary, ".old"))
	}
	plan.Steps = append(in.serviceRemoval(), removals(slices.Concat(in.abandoned, remove))...)
	if settings := SettingsPath(in.Machine); !plan.OtherBinaryStays { // last, so that a run that is killed can be repeated
		plan.Steps = slices.Concat(plan.Steps, MetricsRemoval(in.Settings.MetricsFile),
			removals(slices.Concat(in.litter(), files.Beside(settings, ".tmp"), []string{settings})))
	}
	return plan, nil
}

// PlanWithdrawal is the off switch of last resort: it leaves the node to its own config.
// stopService keeps the watcher from putting ours back.
func (in *Installer) PlanWithdrawal(stopService bool) (plan Plan) {
	if stopService && in.ownService() != nil {
		plan.Steps = []Step{newStep("stop the service "+services.OwnName, in.Service.Stop)}
	}
	plan.Steps = append(plan.Steps, removals(in.ownPaths(""))...)
	return plan
}

// MetricsRemoval plans the removal of a watcher's metrics file, which would go on saying that the node is ready.
// It leaves a file that is not hnsgate's.
func MetricsRemoval(path string) []Step {
	data, err := files.ReadTrusted(path, netconf.MaxFileSize)
	if err != nil || !bytes.HasPrefix(data, []byte("# HELP hnsgate_")) {
		return nil
	}
	return []Step{newStep("remove "+path, func() error {
		return files.InFolder(filepath.Dir(path), func() error {
			return files.WhileInUse(func() error { return os.Remove(path) })
		})
	})}
}
