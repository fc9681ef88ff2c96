// Package install puts hnsgate on a node, keeps its config up to date, and removes it.
//
// It plans first and acts second. Each step of a plan leaves the node with a working
// CNI, so a run may be killed anywhere, and the next run plans what is left.
package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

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
	// Options and Self are nil for a caller that only updates an installed config
	// from its source. Its settings and the binary then stay as they are.
	Options *Options
	Self    *Program

	lastSettings  jsonobj.Object // for the watcher to install again with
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
// With an error nothing can be installed, and the steps are what keeps an earlier
// installation from doing harm.
func (in *Installer) Plan() (Plan, error) {
	paths, err := netconf.List(in.Runtime.Conf)
	if err != nil {
		return Plan{}, err
	}
	own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !netconf.IsOwn(path) })
	plan := Plan{Ours: in.findOurs(own), Skip: netconf.ReadSkipFile(in.Runtime.Conf)}
	plan.IsActive = plan.Ours.Source != "" && plan.Ours.Path == paths[0]
	if plan.Ours.Path == "" {
		plan.Withdrawn = in.findOurs(in.withdrawnPaths())
	}
	if previous := plan.previous(); previous.Path != "" {
		in.lastSettings = previous.Settings
	}
	withdraw, err := in.findSource(&plan, slices.DeleteFunc(paths, netconf.IsOwn))
	if err == nil {
		withdraw, err = in.planConfig(&plan, own)
	}
	if err != nil {
		plan.Settings = nil
	}
	withdraw = withdraw && plan.Ours.Source != "" // a config that install did not write stays
	if withdraw {
		plan.Steps = []Step{withdrawal(plan.Ours.Path, err)}
	}
	if in.Self != nil && (err == nil || plan.Ours.Path != "" && !withdraw) {
		plan.ReplacesBinary = exists(in.binary()) && !in.Self.isAt(in.binary())
		plan.Steps = slices.Concat(in.Self.steps(in.binary()), plan.Steps, removals(in.strayConfigs()))
	}
	return plan, err
}

// PlanFollowing is Plan for a caller that only updates the config in confDir from its source.
func PlanFollowing(p profile.Profile, confDir string) (Plan, error) {
	in := Installer{Profile: p, Runtime: containerd.Runtime{Dirs: containerd.Dirs{Conf: confDir}, MaxConfigs: 1}}
	return in.Plan()
}

// findSource fills in the plan's source. With an error, withdraw is whether
// the node would be better off with containerd alone than with our config.
func (in *Installer) findSource(plan *Plan, theirs []string) (withdraw bool, err error) {
	if in.Runtime.Rivals != "" && plan.Ours.Path == "" {
		return false, &refusal{"there are CNI configs in " + in.Runtime.Rivals +
			", and nothing shows which the runtime reads", "start the runtime, or pass --conf-dir"}
	}
	if len(theirs) == 0 {
		return in.hasLackedSourceTooLong(in.Runtime.Conf), in.whyNoConfig()
	}
	source, err := netconf.Load(theirs[0])
	if netconf.OverLimit(err) {
		return true, &refusal{"hnsgate cannot wrap " + files.Describe(err), "reduce it to fit that limit"}
	}
	if err != nil {
		failure, _ := errors.AsType[*fs.PathError](err)
		isBroken := failure != nil && failure.Op == "parse" // and not just locked for a moment
		return isBroken && in.hasLackedSourceTooLong(theirs[0]),
			&refusal{"containerd cannot load " + files.Describe(err), "correct it, or delete it if it is no longer used"}
	}
	in.noSourceSince = time.Time{}
	if files.SamePath(source.Path, plan.Ours.Source) {
		source.Path = plan.Ours.Source // another spelling is no change
	}
	plan.Source = source
	return false, nil
}

func (in *Installer) whyNoConfig() error {
	r := in.Runtime
	reason := "there is no CNI config in " + r.Conf
	if r.Fault != nil {
		return &refusal{fmt.Sprintf("the runtime's config cannot be read (%s), and %s", r.Fault.Text, reason),
			"correct that file, or pass --conf-dir and --bin-dir"}
	}
	if r.Others != "" {
		return &refusal{fmt.Sprintf("%s (%s), but there is one in %s", reason, r.From, r.Others),
			"the runtime does not read that folder: correct its conf_dir and bin_dir, or move the config"}
	}
	return &refusal{reason,
		"start the distribution's CNI first, pass --conf-dir, or use --watch to install when it appears"}
}

// planConfig fills in the steps in the config folder, for a plan that has its source. For withdraw see findSource.
func (in *Installer) planConfig(plan *Plan, own []string) (withdraw bool, err error) {
	source := plan.Source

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
		return true, &refusal{"no name of ours sorts ahead of " + source.Path, "give that file a name like 10-cni.conflist"}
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

	if err := in.planSettings(plan, index); err != nil {
		return false, err
	}
	settings := plan.Settings
	content, err := in.render(source, index, settings, plan.previous())
	if err != nil {
		return errors.Is(err, errTooLarge), err
	}
	if source.SavedAs != "" {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs))
	}
	path := filepath.Join(in.Runtime.Conf, netconf.OwnNames[name])
	if in.Options == nil && plan.Ours.Path != "" && filepath.Base(plan.Ours.Path) < filepath.Base(source.Path) {
		path = plan.Ours.Path
	}
	plan.Steps = in.skipFileSteps(plan.Skip)
	if path != plan.Ours.Path || plan.Ours.SavedAs != "" || !in.isUpToDate(plan.Ours, content) {
		plan.Steps = append(plan.Steps, writeConfig(path, content, settings, source.Path))
		if dropped := droppedSettings(plan.previous().Settings, settings); dropped != nil {
			plan.Warnings = append(plan.Warnings,
				"these earlier settings are dropped, because their flags were left out: "+strings.Join(dropped, ", "))
		}
	}
	others := slices.DeleteFunc(own, func(other string) bool { return other == path })
	plan.Steps = slices.Concat(plan.Steps, removals(others), removals(in.withdrawnPaths()))
	return false, nil
}

func (in *Installer) skipFile() string { return filepath.Join(in.Runtime.Conf, netconf.SkipFileName) }

func (in *Installer) skipFileSteps(names []string) []Step {
	path := in.skipFile()
	switch {
	case in.Options == nil, slices.Equal(names, netconf.ReadSkipFile(in.Runtime.Conf)):
		return nil
	case len(names) == 0:
		return []Step{removal(path)}
	}
	return []Step{NewStep(fmt.Sprintf("write %s, with %s", path, strings.Join(names, ", ")), func() error {
		return files.Replace(path, []byte(strings.Join(names, "\n")+"\n"), 0o600)
	})}
}

func writeConfig(path string, content []byte, settings jsonobj.Object, source string) Step {
	return NewStep(fmt.Sprintf("write %s, with %s", path, compact(settings)), func() error {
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
	for _, name := range netconf.OwnNames {
		paths = append(paths, files.Beside(filepath.Join(in.Runtime.Conf, name), ".tmp")...)
	}
	return append(paths, files.Beside(in.skipFile(), ".tmp")...)
}

func (in *Installer) binary() string { return filepath.Join(in.Runtime.Bin, in.Profile.InstallAs+exe) }
