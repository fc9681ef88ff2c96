package install

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// wrapperName returns the name under which a config will run this program, or "" if none will.
func (in *Installer) wrapperName(s Status) string {
	switch {
	case s.State == CanWrap:
		return in.Profile.InstallAs
	case s.State == WrappedByHand:
		return netconf.Type(s.Source.Entries[in.Profile.WrapperIn(s.Source)])
	case s.State == Keep && s.Ours.Path != "":
		return netconf.Type(s.Ours.Entries[s.Ours.Index])
	case s.isUnreadable && hasPath(in.Record.ConfDirs, s.Runtime.Conf):
		// The runtime may have loaded our config while it could still be read.
		return in.Profile.InstallAs
	}
	return ""
}

// binaries returns where the wrapper belongs: beside the real plugin, in each bin folder. Releases of containerd
// differ in which of them they search. A copy stays while the real plugin is absent, as it is during an upgrade.
func (in *Installer) binaries(s Status) []string {
	name := in.wrapperName(s)
	if name == "" {
		return nil
	}
	var paths []string
	for _, dir := range in.binDirs(s.Runtime) {
		path := filepath.Join(dir, name+exe)
		if exists(path) || in.hasRealPlugin(dir) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return []string{filepath.Join(s.Runtime.Bin, name+exe)}
	}
	return paths
}

// binDirs returns the runtime's bin folders, and then those that we have used before. A running containerd goes on
// with its old folder after an edit to its config. Such a folder counts only while it is an administrator's.
func (in *Installer) binDirs(runtime containerd.Runtime) []string {
	dirs := runtime.BinDirs()
	for _, dir := range in.Record.binDirs() {
		if !hasPath(dirs, dir) && admin.OwnsFile(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// isBinDirUnknown reports whether nothing shows where the runtime looks for the wrapper. We could then not
// put it back.
func (in *Installer) isBinDirUnknown(runtime containerd.Runtime) bool {
	if runtime.Fault == nil || in.Settings.BinDir != "" || len(in.Record.Binaries) > 0 {
		return false
	}
	return !slices.ContainsFunc(runtime.BinDirs(), in.hasRealPlugin)
}

func (in *Installer) hasRealPlugin(dir string) bool {
	names := in.Profile.Plugins
	if named := in.Settings.readiness().Text("plugin"); named != "" {
		names = append([]string{named}, names...)
	}
	for _, name := range names {
		if _, err := gate.LocatePlugin(name, []string{dir}); err == nil {
			return true
		}
	}
	return false
}

// binarySteps put the wrapper at each path. If that fails, the plan goes on only with a binary that starts.
func (in *Installer) binarySteps(paths []string, ours Installed) []Step {
	var steps []Step
	for _, path := range paths {
		for _, step := range in.Self.steps(path, nil) {
			step.ifFailed = func() ([]Step, bool) { return in.afterFailedCopy(path, ours) }
			steps = append(steps, step)
		}
	}
	return steps
}

// afterFailedCopy returns the steps that keep pods from harm if the wrapper could not be put at path, and whether the
// plan can go on.
func (in *Installer) afterFailedCopy(path string, ours Installed) (instead []Step, goOn bool) {
	if err := in.Machine.CanStart(context.Background(), path); err == nil {
		return nil, true
	}
	if !ours.isFromInstall() {
		return nil, false
	}
	return []Step{withdrawal(ours.Path, "every pod would fail without "+path)}, false
}
