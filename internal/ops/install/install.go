// Package install keeps the operator's settings, and makes the node match them.
//
// It plans first and acts second. Each step of a plan leaves the node with a working
// CNI, so a run may be killed anywhere, and the next run plans what is left.
package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// Machine is what an installer needs of the node, beside its files.
type Machine interface {
	SettingsDir() string
	StateDir() string
	VolatileText(name string) string
	CanStart(ctx context.Context, path string) error
}

// Installer plans changes to one node.
type Installer struct {
	Machine Machine
	Profile profile.Profile
	Detect  func(given containerd.Dirs) containerd.Runtime
	Service services.Controller // nil where there are no services
	Self    *Program            // nil for a caller that only asks what a plan would do

	Settings Settings
	Record   Record
	Runtime  containerd.Runtime

	abandoned     []string // our configs in a folder that the settings no longer name
	noSourceSince time.Time
}

// Use makes later plans follow these settings, and detects the runtime again.
func (in *Installer) Use(s Settings) {
	before, paths := in.Runtime.Conf, in.ownPaths("")
	isMoved := s.Dirs() != in.Settings.Dirs() && before != ""
	in.Settings, in.Runtime = s, in.Detect(s.Dirs())
	if !files.SamePath(before, in.Runtime.Conf) {
		if in.abandoned = nil; isMoved {
			in.abandoned = paths
		}
	}
}

// refusal is why nothing was installed or removed.
type refusal struct{ reason, remedy string }

func (r *refusal) Error() string { return r.reason + ": " + r.remedy }

// Plan says what the folders should contain: the binary first and the config last. If no source can be
// wrapped, its steps still apply the settings, and keep an earlier installation from doing harm.
func (in *Installer) Plan() (plan Plan) {
	paths, err := confdir.List(in.Runtime.Conf)
	own := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !confdir.IsOwn(path) })
	if err == nil {
		plan.Ours, err = in.findOurs(own...)
	}
	if err != nil {
		return Plan{Problem: err}
	}
	withdraw, err := in.findSource(&plan, slices.DeleteFunc(paths, confdir.IsOwn))
	if err == nil {
		withdraw, err = in.planConfig(&plan, own)
	}
	ours, wrapper := plan.Ours, ""
	switch plan.Problem = err; {
	case err == nil:
		wrapper = in.Profile.InstallAs
	case withdraw && ours.Source != "": // a config that install did not write stays
		why, _, _ := strings.Cut(err.Error(), ": ")
		plan.Steps = []Step{withdrawal(ours.Path, why)}
	case ours.Path != "":
		wrapper = netconf.Type(ours.Entries[ours.Index])
		if block := in.following(ours.Source, ours.Readiness.Text("plugin")); ours.Source != "" {
			_ = in.planWrite(&plan, ours.Path, ours, block) // the off switch works without a source too
		}
	}
	if plan.IsByHand {
		wrapper = netconf.Type(plan.Source.Entries[in.Profile.WrapperIn(plan.Source)])
	}
	if wrapper != "" {
		plan.Binary = in.binaries(wrapper)[0]
		plan.Steps = append(in.binarySteps(wrapper, ours), plan.Steps...)
	}
	plan.Steps = slices.Concat(plan.Steps, removals(in.abandoned), removals(in.litter()))
	return plan
}

// binarySteps put the wrapper in place. If that fails, the plan goes on only with a binary that starts.
func (in *Installer) binarySteps(wrapper string, ours Installed) (steps []Step) {
	for _, path := range in.binaries(wrapper) {
		for _, step := range in.Self.steps(path, nil) {
			step.ifFailed = func() (instead []Step, goOn bool) {
				goOn = in.Machine.CanStart(context.Background(), path) == nil
				if !goOn && ours.Source != "" {
					instead = []Step{withdrawal(ours.Path, "every pod would fail without "+path)}
				}
				return instead, goOn
			}
			steps = append(steps, step)
		}
	}
	return steps
}

// planConfig fills in the steps in the config folder, for a plan that has its source. For withdraw see findSource.
func (in *Installer) planConfig(plan *Plan, own []string) (withdraw bool, err error) {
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
	}
	block := in.following(source.Path, netconf.Type(source.Entries[index]))
	if plan.Ours.Path == "" {
		plugin := cmp.Or(block.Text("plugin"), source.Entries[index].Text("type"))
		if _, err := gate.FindPlugin(plugin, in.Runtime.BinDirs()); err != nil {
			return false, &refusal{"the real plugin is absent: " + err.Error(),
				"let the distribution install it first, or pass --bin-dir"}
		}
	}
	path := filepath.Join(in.Runtime.Conf, confdir.OwnNames[name])
	if err := in.planWrite(plan, path, in.wrapped(source, index, plan.Ours), block); err != nil {
		return true, err
	}
	if source.SavedAs != "" {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs))
	}
	plan.Steps = append(plan.Steps, removals(slices.DeleteFunc(own, func(other string) bool { return other == path }))...)
	return false, nil
}

// planWrite adds the step that gives our config this content and readiness block, unless it has them.
func (in *Installer) planWrite(plan *Plan, path string, config Installed, block jsonobj.Object) error {
	ours := plan.Ours
	content, err := config.with(block)
	if err != nil || path == ours.Path && ours.SavedAs == "" && jsonobj.Equal(ours.Data, content) {
		return err
	}
	isSame := func(except ...string) bool {
		return jsonobj.Equal(ours.Readiness.Without(except...).Bytes(), block.Without(except...).Bytes())
	}
	if settings := SettingsPath(in.Machine); !isSame("source", "plugin") && isNewer(ours.Path, settings) {
		plan.Warnings = append(plan.Warnings,
			"an edit to the readiness block of "+ours.Path+" is undone: make it in "+settings)
	}
	step := writeConfig(path, content, block, config.Path)
	// Each ADD reads the source's own entry, so an old copy of that does no harm.
	if ours.Source != "" && (!isSame() || !slices.Equal(ours.Types(), config.Types()) || ours.SavedAs != "" ||
		!jsonobj.Equal(ours.Top.Without("plugins").Bytes(), config.Top.Without("plugins").Bytes())) {
		step.ifFailed = func() ([]Step, bool) {
			return []Step{withdrawal(ours.Path, "it no longer matches its source or the settings")}, false
		}
	}
	plan.Steps = append(plan.Steps, step)
	return nil
}

func isNewer(path, than string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(than)
	return errA == nil && errB == nil && a.ModTime().After(b.ModTime())
}

// ownPaths are those that our config may have, with a suffix.
func (in *Installer) ownPaths(suffix string) (paths []string) {
	for _, name := range confdir.OwnNames {
		paths = append(paths, filepath.Join(in.Runtime.Conf, name+suffix))
	}
	return paths
}

func (in *Installer) binaries(name string) []string {
	paths := []string{filepath.Join(in.Runtime.Bin, name+exe)}
	for _, dir := range in.Runtime.BinDirsWith(in.Profile.Plugins...) {
		if dir != in.Runtime.Bin {
			paths = append(paths, filepath.Join(dir, name+exe))
		}
	}
	return paths
}
