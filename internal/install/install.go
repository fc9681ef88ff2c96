// Package install puts hnsgate on a node, keeps it in step, and takes it off again.
//
// It plans first and acts second. Each step of a plan leaves the node with a working
// CNI, so a run may be killed anywhere, and the next run plans what is left.
package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Installer plans changes to one node.
type Installer struct {
	Profile profile.Profile
	Runtime containerd.Runtime
	// Options and Self are nil for a caller that only keeps an installed config in
	// step with its source. Its settings and the binary then stay as they are.
	Options *Options
	Self    *Program

	lastSettings jsonobj.Object // for the watcher to install again with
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

// Plan says what the folders should hold: the binary first and the config last.
// With an error nothing can be installed, and the steps are what keeps an earlier
// installation from doing harm.
func (in *Installer) Plan() (Plan, error) {
	paths, err := netconf.List(in.Runtime.Conf)
	if err != nil {
		return Plan{}, err
	}
	own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !netconf.IsOwn(path) })
	plan := Plan{Ours: in.findOurs(own)}
	plan.IsActive = plan.Ours.Source != "" && plan.Ours.Path == paths[0]
	if plan.Ours.Path != "" {
		in.lastSettings = plan.Ours.Settings
	}

	withdraw, err := in.planConfig(&plan, slices.DeleteFunc(paths, netconf.IsOwn), own)
	if withdraw && plan.Ours.Source != "" {
		step := removal(plan.Ours.Path)
		step.Description = fmt.Sprintf("withdraw %s, which had %s, because %s",
			plan.Ours.Path, compact(plan.Ours.Settings), reasonOf(err))
		plan.Steps = []Step{step}
	}
	if in.Self != nil && (err == nil || plan.Ours.Path != "" && !withdraw) {
		plan.Steps = slices.Concat(in.Self.steps(in.binary()), plan.Steps, removals(in.strayConfigs()))
	}
	return plan, err
}

// PlanFollowing is Plan for a caller that only keeps the config in confDir in step with its source.
func PlanFollowing(p profile.Profile, confDir string) (Plan, error) {
	in := Installer{Profile: p, Runtime: containerd.Runtime{Dirs: containerd.Dirs{Conf: confDir}, MaxConfigs: 1}}
	return in.Plan()
}

// planConfig fills in the plan's source, and the steps in the config folder. With an
// error, withdraw is whether containerd alone would give pods a network that ours does not.
func (in *Installer) planConfig(plan *Plan, theirs, own []string) (withdraw bool, err error) {
	if in.Runtime.Rivals != "" && plan.Ours.Path == "" {
		return false, &refusal{"there are CNI configs in " + in.Runtime.Rivals +
			", and nothing shows which the runtime reads", "start the runtime, or pass --conf-dir"}
	}
	if len(theirs) == 0 {
		reason := "there is no CNI config in " + in.Runtime.Conf
		if r := in.Runtime; r.Others != "" {
			return false, &refusal{fmt.Sprintf("%s (%s), but there is one in %s", reason, r.From, r.Others),
				"the runtime does not read that folder: correct its conf_dir and bin_dir, or move the config"}
		}
		return false, &refusal{reason,
			"start the distribution's CNI first, pass --conf-dir, or use --watch to install when it appears"}
	}
	source, err := netconf.Load(theirs[0])
	if netconf.OverLimit(err) {
		return true, &refusal{"hnsgate cannot wrap " + files.Describe(err), "no real config is like that: mend it"}
	} else if err != nil {
		return false, &refusal{"containerd cannot load " + files.Describe(err), "mend it, or delete it if it is a leftover"}
	}
	if files.SamePath(source.Path, plan.Ours.Source) {
		source.Path = plan.Ours.Source // another spelling is no change
	}
	plan.Source = source

	index := in.Profile.WrappableIn(source)
	name := slices.IndexFunc(netconf.OwnNames, func(name string) bool { return name < filepath.Base(source.Path) })
	switch {
	case in.Profile.WrapperIn(source) >= 0:
		return source.Path != plan.Ours.Source, &refusal{fmt.Sprintf("%s names %s already", source.Path, in.Profile.Name),
			"take that edit out and run install again, or go on copying the binary by hand"}
	case index < 0:
		reason, remedy := in.Profile.WhyNotWrappable(source.Path, netconf.Type(source.Entries[0]))
		return source.SavedAs == "", &refusal{reason, remedy}
	case name < 0:
		return true, &refusal{"no name of ours sorts ahead of " + source.Path, "rename it"}
	case in.Runtime.AttachesTwice():
		return true, &refusal{fmt.Sprintf("containerd has max_conf_num = %d, so it would attach every pod to both "+
			"hnsgate's config and %s", in.Runtime.MaxConfigs, source.Path),
			"set max_conf_num = 1, or wrap that config by hand"}
	}
	if in.Self != nil && plan.Ours.Path == "" {
		if _, err := files.FindPlugin(source.Entries[index].Text("type"), []string{in.Runtime.Bin}); err != nil {
			return false, &refusal{"the real plugin is absent: " + err.Error(),
				"let the distribution install it first, or pass --bin-dir"}
		}
	}

	content, settings, err := in.render(source, index, plan.Ours)
	if err != nil {
		return errors.Is(err, errTooLarge), err
	}
	plan.Settings = settings
	if source.SavedAs != "" {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs))
	}
	path := filepath.Join(in.Runtime.Conf, netconf.OwnNames[name])
	if in.Options == nil && plan.Ours.Path != "" && filepath.Base(plan.Ours.Path) < filepath.Base(source.Path) {
		path = plan.Ours.Path
	}
	if path != plan.Ours.Path || plan.Ours.SavedAs != "" || !in.inStep(plan.Ours, content) {
		plan.Steps = []Step{writeConfig(path, content, settings, source.Path)}
		if dropped := droppedSettings(plan.Ours.Settings, settings); dropped != nil {
			plan.Warnings = append(plan.Warnings,
				"these earlier settings are dropped, because their flags were left out: "+strings.Join(dropped, ", "))
		}
	}
	plan.Steps = append(plan.Steps, removals(slices.DeleteFunc(own, func(other string) bool { return other == path }))...)
	return false, nil
}

func writeConfig(path string, content []byte, settings jsonobj.Object, source string) Step {
	return Step{fmt.Sprintf("write %s, with %s", path, compact(settings)), func() error {
		// The copy of the entry may hold credentials, so it is no more readable than its source.
		// On Windows, where a mode does not say who may read, it is left to administrators.
		perm := os.FileMode(0o600)
		if info, err := os.Stat(source); err == nil && runtime.GOOS != "windows" {
			perm |= info.Mode().Perm()
		}
		return files.Replace(path, content, perm)
	}}
}

// strayConfigs returns what a killed run left in the config folder.
func (in *Installer) strayConfigs() (paths []string) {
	for _, name := range netconf.OwnNames {
		paths = append(paths, beside(filepath.Join(in.Runtime.Conf, name), ".tmp")...)
	}
	return paths
}

func (in *Installer) binary() string { return filepath.Join(in.Runtime.Bin, in.Profile.InstallAs+exe) }
