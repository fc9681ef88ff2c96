package install

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// sourceGrace is how long our config outlives a source that is absent or broken. Calico removes its
// config for a few seconds at each start. Without any config the Node is NotReady, and gets no new pods.
// With ours alone it would be Ready, and hold every pod.
const sourceGrace = time.Minute

// State says what is to become of our config.
type State int

const (
	// Keep means that no source can be wrapped just now. If we have a config, it stays and follows the settings.
	Keep State = iota
	// CanWrap means that our config is to be a copy of the source, with one entry wrapped.
	CanWrap
	// WrappedByHand means that the source names the wrapper itself, so that it needs only the binary.
	WrappedByHand
	// AwaitsSource means that the folder has no config yet, and that nothing else is wrong.
	AwaitsSource
	// Withdraw means that the node is better off without our config.
	Withdraw
)

// Status is the node's state, and what was read to find it.
type Status struct {
	State State
	// Problem is why the source in the runtime's folder cannot be wrapped, or nil if it can.
	Problem error
	// Runtime has the folders that the state is about.
	Runtime containerd.Runtime
	Ours    Installed
	// Source is what containerd would load without Ours. It is zero if containerd could load none.
	Source netconf.File

	// wanted is our config as it should be. It is set in the state CanWrap.
	wanted config
	// ownFiles are all files in the folder that have one of our names.
	ownFiles []string
	// isUnreadable is set if the folder or our config cannot be read just now.
	isUnreadable bool
	// lacksSource is set if the source is absent or broken.
	lacksSource bool
}

// keep returns s for a problem that our config can outlast.
func (s Status) keep(problem error) Status {
	s.State = Keep
	s.Problem = problem
	return s
}

// withdraw returns s for a problem that our config would make worse. A config that install did not write stays.
func (s Status) withdraw(problem error) Status {
	if s.Ours.Path != "" && !s.Ours.isFromInstall() {
		return s.keep(problem)
	}
	s.State = Withdraw
	s.Problem = problem
	return s
}

// status returns the state of the runtime's config folder. If the runtime seems to have moved to a folder that cannot
// be wrapped, our config stays in the recorded one and is looked after there. Early in a boot, before the runtime has
// started, the detected folder may be the wrong one.
func (in *Installer) status() Status {
	status := in.statusIn(in.Runtime)
	if status.State == CanWrap || status.State == WrappedByHand || status.Ours.Path != "" {
		return status
	}
	recorded := in.Record.overrule(in.Runtime, in.Settings.Dirs())
	if files.SamePath(recorded.Conf, in.Runtime.Conf) || len(in.configsIn(recorded.Conf)) == 0 {
		return status
	}
	earlier := in.statusIn(recorded)
	if earlier.Problem == nil {
		earlier.Problem = fmt.Errorf("hnsgate's config stays in %s for now: %w", recorded.Conf, status.Problem)
	}
	return earlier
}

// statusIn reads one runtime's config folder, and names its state.
func (in *Installer) statusIn(runtime containerd.Runtime) Status {
	s := Status{Runtime: runtime}
	paths, err := confdir.List(runtime.Conf)
	if err != nil {
		s.isUnreadable = true
		return s.keep(err)
	}
	var theirs []string
	for _, path := range paths {
		if confdir.IsOwn(path) {
			s.ownFiles = append(s.ownFiles, path)
		} else {
			theirs = append(theirs, path)
		}
	}
	s.Ours, err = in.findOurs(s.ownFiles...)
	if err != nil {
		s.isUnreadable = true
		return s.keep(err)
	}

	if runtime.Rivals != "" && s.Ours.Path == "" {
		reason := "there are CNI configs in " + runtime.Rivals + ", and nothing shows which the runtime reads"
		return s.keep(refuse(reason, "start the runtime, or pass --conf-dir"))
	}
	if s.Ours.isFromInstall() && in.isBinDirUnknown(runtime) {
		reason := "the bin folder is not known, as the runtime's config cannot be read"
		return s.withdraw(refuse(reason, "correct "+runtime.Fault.Text))
	}
	if len(theirs) == 0 {
		return in.withoutAnyConfig(s)
	}
	return in.withSource(s, theirs[0])
}

// withoutAnyConfig names the state of a folder in which the distribution has no config.
func (in *Installer) withoutAnyConfig(s Status) Status {
	runtime := s.Runtime
	reason := "there is no CNI config in " + runtime.Conf
	if runtime.Fault != nil {
		reason = fmt.Sprintf("the runtime's config cannot be read (%s), and %s", runtime.Fault.Text, reason)
		return in.withoutSource(s, refuse(reason, "correct that file, or pass --conf-dir and --bin-dir"))
	}
	if runtime.Others != "" {
		reason = fmt.Sprintf("%s (%s), but there is one in %s", reason, runtime.From, runtime.Others)
		remedy := "the runtime does not read that folder: correct its conf_dir and bin_dir, or move the config"
		return in.withoutSource(s, refuse(reason, remedy))
	}
	s = in.withoutSource(s, refuse(reason, "hnsgate is waiting for the distribution to write one"))
	if s.Ours.Path == "" {
		s.State = AwaitsSource
	}
	return s
}

// withoutSource keeps our config until the source has been absent or broken for too long.
func (in *Installer) withoutSource(s Status, problem error) Status {
	s.lacksSource = true
	if !in.sourceLostAt.IsZero() && time.Since(in.sourceLostAt) >= sourceGrace {
		return s.withdraw(problem)
	}
	return s.keep(problem)
}

// TrackSource notes since when the source has been absent or broken. The watcher calls it with each plan. A single
// run of install cannot know how long that has lasted, and so keeps our config.
func (in *Installer) TrackSource(s Status) {
	switch {
	case s.lacksSource && in.sourceLostAt.IsZero():
		in.sourceLostAt = time.Now()
	case !s.lacksSource && s.Source.Path != "":
		in.sourceLostAt = time.Time{}
	}
}

// withSource names the state of a folder in which containerd would load the config at path, if ours were not there.
func (in *Installer) withSource(s Status, path string) Status {
	source, err := confdir.Load(path)
	if netconf.OverLimit(err) {
		return s.withdraw(refuse("hnsgate cannot wrap "+files.Describe(err), "reduce it to fit that limit"))
	}
	if err != nil {
		problem := refuse("containerd cannot load "+files.Describe(err), "correct it, or delete it if it is no longer used")
		if isBroken(err) {
			return in.withoutSource(s, problem)
		}
		return s.keep(problem)
	}
	// Another spelling of the same path is no change.
	if files.SamePath(source.Path, s.Ours.Source) {
		source.Path = s.Ours.Source
	}
	s.Source = source

	if in.Profile.WrapperIn(source) >= 0 {
		reason := fmt.Sprintf("%s names %s already, and stays as it is", source.Path, in.Profile.Name)
		s.State = WrappedByHand
		s.Problem = refuse(reason, "its settings are those of its own readiness block")
		return s
	}
	if in.Profile.WrappableIn(source) < 0 {
		return in.withForeignSource(s)
	}
	return in.withWrappableSource(s)
}

// withForeignSource names the state of a folder whose first config is not for our real plugin.
func (in *Installer) withForeignSource(s Status) Status {
	kind := netconf.Type(s.Source.Entries[0])
	problem := refuse(confdir.WhyNotWrappable(in.Profile, s.Source.Path, kind))
	// A NAT config further down comes first only while the source is away, and no pod works on it.
	if kind == "nat" && s.Source.Path > s.Ours.Source {
		return in.withoutSource(s, problem)
	}
	// containerd cannot load a file in another encoding, so it would have no config without ours.
	if s.Source.SavedAs != "" {
		return s.keep(problem)
	}
	return s.withdraw(problem)
}

// withWrappableSource names the state of a folder whose source has an entry for our real plugin.
func (in *Installer) withWrappableSource(s Status) Status {
	source := s.Source
	name := slices.IndexFunc(confdir.OwnNames, func(name string) bool { return name < filepath.Base(source.Path) })
	if name < 0 {
		reason := "no name of ours sorts ahead of " + source.Path
		return s.withdraw(refuse(reason, "give that file a name like 10-cni.conflist"))
	}
	if s.Runtime.AttachesTwice() {
		reason := fmt.Sprintf("containerd has max_conf_num = %d, so it would attach every pod to both "+
			"hnsgate's config and %s", s.Runtime.MaxConfigs, source.Path)
		return s.withdraw(refuse(reason, "set max_conf_num = 1, or wrap that config by hand"))
	}

	index := in.Profile.WrappableIn(source)
	block := in.readinessFor(source.Path, netconf.Type(source.Entries[index]))
	sourcePlugin := source.Entries[index].Text("type")
	plugin := cmp.Or(block.Text("plugin"), sourcePlugin)
	if _, absence := gate.FindPlugin(plugin, s.Runtime.BinDirs()); absence != nil {
		reason := "the real plugin is absent: " + absence.Error()
		// Pods would work with the source's own plugin, so it is the settings that fail them.
		if _, err := gate.FindPlugin(sourcePlugin, s.Runtime.BinDirs()); err == nil {
			return s.withdraw(refuse(reason, "correct readiness.plugin in "+SettingsPath(in.Machine)))
		}
		// A config that is there already stays while an upgrade replaces the real plugin.
		if s.Ours.Path == "" {
			return s.keep(refuse(reason, "let the distribution install it first, or pass --bin-dir"))
		}
	}

	path := filepath.Join(s.Runtime.Conf, confdir.OwnNames[name])
	wanted, err := newConfig(path, in.wrapped(source, index, s.Ours), block)
	if err != nil {
		return s.withdraw(err)
	}
	s.State = CanWrap
	s.wanted = wanted
	return s
}
