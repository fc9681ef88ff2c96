// Package install puts hnsgate on a node and takes it off again.
//
// It plans first and acts second. Each step of a plan is one atomic change that
// leaves the node with a working CNI, so a run may be killed anywhere, and the
// next run plans what is left.
package install

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Installer plans changes to one node.
type Installer struct {
	Profile profile.Profile
	Dirs    netconf.Dirs
	Options Options
	// Self is this program. It is held in memory, because an RKE2 upgrade can
	// take away the file that it was started from.
	Self []byte

	current os.FileInfo // the installed binary, when it was last found equal to Self
}

// refusal is why nothing was installed or removed.
type refusal struct {
	reason, remedy string
}

func (r *refusal) Error() string { return r.reason + ": " + r.remedy }

// Install plans an installation: the binary first and the config last. With an
// error, the plan is what would keep an earlier installation working.
func (in *Installer) Install() (Plan, error) {
	paths, err := netconf.List(in.Dirs.Conf)
	if err != nil {
		return Plan{}, err
	}
	own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !netconf.IsOwn(path) })
	plan, err := in.planConfig(slices.DeleteFunc(paths, netconf.IsOwn), own)
	if err == nil || slices.ContainsFunc(own, in.namesUs) {
		plan.Steps = append(in.planBinary(), plan.Steps...)
	}
	return plan, err
}

func (in *Installer) planConfig(theirs, own []string) (Plan, error) {
	if len(theirs) == 0 {
		return Plan{}, &refusal{"there is no CNI config in " + in.Dirs.Conf,
			"start the distribution's CNI first, pass --conf-dir, or use --watch to install when it appears"}
	}
	source, index, err := in.loadSource(theirs[0])
	if err != nil {
		return Plan{}, err
	}
	i := slices.IndexFunc(netconf.OwnNames, func(name string) bool { return name < filepath.Base(source.Path) })
	if i < 0 {
		return Plan{}, &refusal{"no name of ours sorts ahead of " + source.Path, "rename it"}
	}
	path := filepath.Join(in.Dirs.Conf, netconf.OwnNames[i])
	content, settings, err := in.render(source, index, own)
	if err != nil {
		return Plan{}, err
	}

	var plan Plan
	if source.SavedAs != "" {
		plan.Warning = fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs)
	}
	if have, _ := os.ReadFile(path); !bytes.Equal(have, content) {
		// The copy of the entry may hold credentials, so it is no more readable than its source.
		perm := os.FileMode(0o600)
		if info, err := os.Stat(source.Path); err == nil {
			perm |= info.Mode().Perm()
		}
		plan.Steps = []Step{{fmt.Sprintf("write %s, with %s", path, settings), func() error { return host.ReplaceFile(path, content, perm) }}}
	}
	stale := slices.DeleteFunc(own, func(other string) bool { return other == path })
	plan.Steps = append(plan.Steps, removals(append(stale, in.strayConfigs()...))...)
	return plan, nil
}

// loadSource returns the config to follow and the index of the entry to wrap.
func (in *Installer) loadSource(path string) (netconf.File, int, error) {
	source, err := netconf.Load(path)
	if err != nil {
		return source, 0, &refusal{"containerd cannot load " + host.Describe(err), "mend it, or delete it if it is a leftover"}
	}
	if in.Profile.WrapperIn(source) >= 0 {
		return source, 0, &refusal{fmt.Sprintf("%s names %s already", path, in.Profile.Name),
			"take that edit out and run install again, or go on copying the binary by hand"}
	}
	index := in.Profile.WrappableIn(source)
	if index < 0 {
		reason, remedy := in.Profile.WhyNotWrappable(source)
		return source, 0, &refusal{reason, remedy}
	}
	if _, err := host.FindPlugin(source.Entries[index].Text("type"), []string{in.Dirs.Bin}); err != nil {
		return source, 0, &refusal{"the real plugin is absent: " + err.Error(), "let the distribution install it first, or pass --bin-dir"}
	}
	return source, index, nil
}

// Uninstall plans a removal: the config first and the binary last.
func (in *Installer) Uninstall() (Plan, error) {
	paths, err := netconf.List(in.Dirs.Conf)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	var remove []string
	for _, path := range paths {
		_, broken := netconf.LoadFile(path)
		switch own, namesUs := netconf.IsOwn(path), in.namesUs(path); {
		case own && (namesUs || broken != nil):
			remove = append(remove, path)
		case own:
			plan.Warning = path + " belongs to hnsgate's other binary, and stays"
		case namesUs:
			return Plan{}, &refusal{fmt.Sprintf("%s names %s, so its pods would fail without the binary", path, in.Profile.Name), "take that edit out first"}
		}
	}
	plan.Steps = removals(slices.Concat(remove, in.strayConfigs(), []string{in.binary()}, strayBinaries(in.binary())))
	return plan, nil
}

func (in *Installer) namesUs(path string) bool {
	f, err := netconf.LoadFile(path)
	return err == nil && in.Profile.WrapperIn(f) >= 0
}

// strayConfigs returns what a killed run left in the config folder.
func (in *Installer) strayConfigs() (paths []string) {
	for _, name := range netconf.OwnNames {
		paths = append(paths, beside(filepath.Join(in.Dirs.Conf, name), ".tmp")...)
	}
	return paths
}

func (in *Installer) binary() string { return filepath.Join(in.Dirs.Bin, in.Profile.InstallAs+exe) }

func (in *Installer) planBinary() []Step {
	path := in.binary()
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return append([]Step{write(path, in.Self)}, removals(strayBinaries(path))...)
	case in.isCurrent(path, info):
		return removals(strayBinaries(path))
	}
	return append(removals(strayBinaries(path)), upgrade(path, in.Self)...)
}

// isCurrent spares --watch from reading the whole binary every second.
func (in *Installer) isCurrent(path string, info os.FileInfo) bool {
	if in.current != nil && in.current.Size() == info.Size() && in.current.ModTime().Equal(info.ModTime()) {
		return true
	}
	if have, _ := os.ReadFile(path); !bytes.Equal(have, in.Self) {
		return false
	}
	in.current = info
	return true
}
