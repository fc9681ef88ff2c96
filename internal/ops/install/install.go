// Package install puts hnsgate on a node, keeps its config up to date, and removes it.
//
// It plans first and acts second. Each step of a plan leaves the node with a working
// CNI, so a run may be killed anywhere, and the next run plans what is left.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Installer plans changes to one node.
type Installer struct {
	Profile  profile.Profile
	Runtime  containerd.Runtime
	StateDir string
	// Options are for the next plan. A watcher clears them once that has stored them.
	Options Options
	// Self is nil for a caller that leaves the binary alone, and so only changes a config that is there.
	Self *Program

	lastSeen      Installed // by this process
	noSourceSince time.Time
}

// refusal is why nothing was installed or removed.
type refusal struct {
	reason, remedy string
}

func (r *refusal) Error() string { return r.reason + ": " + r.remedy }

func reasonOf(err error) string {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.reason
	}
	return err.Error()
}

// Plan says what the folders should contain: the binary first and the config last.
// With an error no source can be wrapped. The steps then still store the options,
// and keep an earlier installation from doing harm.
func (in *Installer) Plan() (Plan, error) {
	paths, err := confdir.List(in.Runtime.Conf)
	if err != nil {
		return Plan{}, err
	}
	own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !confdir.IsOwn(path) })
	var plan Plan
	if plan.Ours, err = in.findOurs(own...); plan.Ours.Path == "" && err == nil {
		plan.Withdrawn, err = in.findOurs(in.withdrawnPaths()...)
	}
	if err != nil {
		return Plan{}, err
	}
	previous := in.previous(plan)
	plan.Settings = in.Options.apply(in.withSkipFile(previous.Settings))

	withdraw, err := in.findSource(&plan, slices.DeleteFunc(paths, confdir.IsOwn))
	if err == nil {
		withdraw, err = in.planConfig(&plan, previous, own)
	}
	if err != nil {
		plan.Steps = storeSettings(plan)
	}
	if err == nil || plan.stored().Source != "" {
		plan.StoresOptions = true
		plan.Steps = append(plan.Steps, removals([]string{in.skipFile()})...)
	}
	if withdraw = withdraw && plan.Ours.Source != ""; withdraw { // a config that install did not write stays
		plan.Steps = append(plan.Steps, withdrawal(plan.Ours.Path, reasonOf(err)))
	}

	wrapper := in.Profile.InstallAs
	switch {
	case err == nil:
	case plan.IsByHand:
		wrapper = netconf.Type(plan.Source.Entries[in.Profile.WrapperIn(plan.Source)])
	case plan.Ours.Path != "" && !withdraw:
		wrapper = netconf.Type(plan.Ours.Entries[plan.Ours.Index])
	default:
		return plan, err
	}
	plan.Binary = in.binary(wrapper)
	if in.Self != nil {
		plan.Steps = slices.Concat(in.Self.steps(plan.Binary), plan.Steps, removals(in.strayConfigs()))
	}
	return plan, err
}

// planConfig fills in the steps in the config folder, for a plan that has its source. For withdraw see findSource.
func (in *Installer) planConfig(plan *Plan, previous Installed, own []string) (withdraw bool, err error) {
	source := plan.Source
	index := in.Profile.WrappableIn(source)
	name := slices.IndexFunc(confdir.OwnNames, func(name string) bool { return name < filepath.Base(source.Path) })
	switch {
	case name < 0:
		return true, &refusal{"no name of ours sorts ahead of " + source.Path, "give that file a name like 10-cni.conflist"}
	case in.Runtime.AttachesTwice():
		return true, &refusal{fmt.Sprintf("containerd has max_conf_num = %d, so it would attach every pod to both "+
			"hnsgate's config and %s", in.Runtime.MaxConfigs, source.Path),
			"set max_conf_num = 1, or wrap that config by hand"}
	case plan.Ours.Path == "" && in.Self == nil:
		return false, &refusal{"the watcher has not installed hnsgate's config", "run doctor to see why"}
	}
	settings := in.following(plan.Settings, source, index)
	if plan.Ours.Path == "" {
		plugin := cmp.Or(settings.Readiness.Text("plugin"), source.Entries[index].Text("type"))
		if _, err := gate.FindPlugin(plugin, []string{in.Runtime.Bin}); err != nil {
			return false, &refusal{"the real plugin is absent: " + err.Error(),
				"let the distribution install it first, or pass --bin-dir"}
		}
	}
	content, err := in.render(source, index, settings, previous)
	if err != nil {
		return errors.Is(err, errTooLarge), err
	}
	plan.Settings, plan.Warnings = settings, warnings(source, settings)
	path := filepath.Join(in.Runtime.Conf, confdir.OwnNames[name])
	if path != plan.Ours.Path || plan.Ours.SavedAs != "" || !jsonobj.Equal(plan.Ours.Data, content) {
		plan.Steps = []Step{writeConfig(path, content, settings, source.Path)}
	}
	others := slices.DeleteFunc(own, func(other string) bool { return other == path })
	plan.Steps = slices.Concat(plan.Steps, removals(others), removals(in.withdrawnPaths()))
	return false, nil
}

func warnings(source netconf.File, s Settings) (all []string) {
	if source.SavedAs != "" {
		all = append(all,
			fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs))
	}
	if _, err := s.parse(); err != nil {
		all = append(all, fmt.Sprintf("an edit to hnsgate's config is invalid (%v): correct it", err))
	}
	return all
}

// storeSettings is for a config that cannot follow its source just now. The off switch must work then too.
func storeSettings(plan Plan) []Step {
	stored := plan.stored()
	if stored.Source == "" || jsonobj.Equal(stored.Settings.Readiness.Bytes(), plan.Settings.Readiness.Bytes()) {
		return nil
	}
	content, err := stored.with(plan.Settings)
	if err != nil {
		return []Step{NewStep("write "+stored.Path, func() error { return err })}
	}
	return []Step{writeConfig(stored.Path, content, plan.Settings, stored.Path)}
}

func writeConfig(path string, content []byte, settings Settings, source string) Step {
	return NewStep(fmt.Sprintf("write %s, with %s", path, settings), func() error {
		// The copy of the entry may contain credentials, so it is no more readable than its source.
		// On Windows, where a mode does not say who may read, it is left to administrators.
		perm := os.FileMode(0o600)
		if info, err := os.Stat(source); err == nil && runtime.GOOS != "windows" {
			perm |= info.Mode().Perm()
		}
		return files.Replace(path, content, perm)
	})
}

// strayConfigs returns what a killed run left in the config folder.
func (in *Installer) strayConfigs() (paths []string) {
	for _, name := range confdir.OwnNames {
		paths = append(paths, files.Beside(filepath.Join(in.Runtime.Conf, name), ".tmp")...)
	}
	return paths
}

func (in *Installer) binary(name string) string { return filepath.Join(in.Runtime.Bin, name+exe) }
