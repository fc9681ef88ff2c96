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

// PlanRemoval plans the way back: the service, which would undo the rest, then the config, and then the binary.
// The record and the settings go last, so that a run that is killed can be repeated.
func (in *Installer) PlanRemoval() (Plan, error) {
	var plan Plan
	for _, dir := range in.ConfDirs() {
		if err := in.checkOtherConfigs(&plan, dir); err != nil {
			return Plan{}, err
		}
	}
	if in.Service != nil && in.Service.CommandLine() != nil && in.ownService() == nil {
		plan.OtherBinaryStays = true
	}
	isKnown := in.knowsWhereConfigsAre()
	if !isKnown && in.Runtime.Fault != nil && !in.HasNeitherFile() {
		reason := "hnsgate's config cannot be found, as the runtime's config cannot be read (" + in.Runtime.Fault.Text + ")"
		return Plan{}, refuse(reason, "correct that file, or pass --conf-dir")
	}

	plan.Steps = append(in.serviceRemoval(), removals(in.allConfigs())...)
	for _, dir := range in.binDirs(in.Runtime) {
		binary := filepath.Join(dir, in.Profile.InstallAs+exe)
		switch {
		case !exists(binary):
		case isKnown:
			plan.Steps = append(plan.Steps, removal(binary))
		default:
			plan.Warnings = append(plan.Warnings, binary+" stays, because a config in another folder than "+
				in.Runtime.Conf+" may need it: to remove it, name the config folder with --conf-dir")
		}
		plan.Steps = slices.Concat(plan.Steps, removals(files.Beside(binary, ".tmp")), removals(files.Beside(binary, ".old")))
	}
	if !plan.OtherBinaryStays {
		plan.Steps = slices.Concat(plan.Steps, MetricsRemoval(in.Settings.MetricsFile), removals(in.litter()),
			removals(in.storedFiles()))
	}
	return plan, nil
}

// checkOtherConfigs refuses if a config in dir that is not ours needs the binary. It notes in the plan if one belongs
// to hnsgate's other binary.
func (in *Installer) checkOtherConfigs(plan *Plan, dir string) error {
	paths, err := confdir.List(dir)
	if err != nil {
		return err
	}
	ours := in.configsIn(dir)
	for _, path := range paths {
		if slices.Contains(ours, path) {
			continue
		}
		if confdir.IsOwn(path) {
			plan.Warnings = append(plan.Warnings, path+" belongs to hnsgate's other binary, and stays")
			plan.OtherBinaryStays = true
			continue
		}
		file, _ := netconf.LoadFile(path) // A file that cannot be loaded runs no plugin.
		if in.Profile.WrapperIn(file) >= 0 {
			reason := fmt.Sprintf("%s names %s, so its pods would fail without the binary", path, in.Profile.Name)
			return refuse(reason, "take that edit out first")
		}
	}
	return nil
}

// knowsWhereConfigsAre reports whether anything says where we have written. If nothing does, the runtime's config may
// have changed since, and a config of ours may remain in a folder that we do not see.
func (in *Installer) knowsWhereConfigsAre() bool {
	if in.Settings.ConfDir != "" || len(in.Record.ConfDirs) > 0 {
		return true
	}
	return len(in.recordInLog().ConfDirs) > 0
}

// storedFiles returns our files in the settings' folder. The record comes before the settings, because a watcher
// would go on with a record that is left alone.
func (in *Installer) storedFiles() []string {
	record := RecordPath(in.Machine)
	settings := SettingsPath(in.Machine)
	return slices.Concat(
		files.Beside(record, ".tmp"),
		files.Beside(settings, ".tmp"),
		files.Beside(settings, brokenSuffix),
		[]string{record, settings},
	)
}

// PlanWithdrawal is the off switch of last resort: it leaves the node to its own config.
// removeService keeps the watcher from putting ours back, also after a reboot.
func (in *Installer) PlanWithdrawal(removeService bool) Plan {
	var steps []Step
	if removeService {
		steps = in.serviceRemoval()
	}
	// Our config goes even if the service will not.
	for i := range steps {
		steps[i].ifFailed = func() ([]Step, bool) { return nil, true }
	}
	return Plan{Steps: append(steps, removals(in.allConfigs())...)}
}

// MetricsRemoval plans the removal of a watcher's metrics file, which would go on saying that the node is ready.
// It leaves a file that is not hnsgate's.
func MetricsRemoval(path string) []Step {
	data, err := files.ReadTrusted(path, netconf.MaxFileSize)
	if err != nil || !bytes.HasPrefix(data, []byte("# HELP hnsgate_")) {
		return nil
	}
	remove := func() error { return os.Remove(path) }
	step := newStep("remove "+path, func() error {
		return files.InFolder(filepath.Dir(path), func() error { return files.WhileInUse(remove) })
	})
	return []Step{step}
}
