package survey

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/install"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Installation is the content of the runtime's config and bin folders.
type Installation struct {
	Configs   []Config      // in the order in which containerd would take them
	ListFault *answer.Fault `json:",omitzero"`
	Entry     Entry
	Settings  Settings `json:",omitzero"`

	Wrapper, RealPlugin Program
	Plugins             []Program // all that an ADD runs, except the wrapper
	BinIsLink           bool      `json:",omitzero"` // as RKE2's is, which an upgrade moves
	Unwritable          []string  // why the state folder or the log's cannot be written

	secrets  []string  // that the configs have
	wrappers []Program // There is one for each bin folder that needs a copy.
}

// Settings is the operator's file. It is zero if there is none.
type Settings struct {
	Path, Summary string
	Fault         *answer.Fault `json:",omitzero"`
	HasService    bool
}

// Config is a file in the config folder.
type Config struct {
	Path         string
	Fault        *answer.Fault `json:",omitzero"`
	SavedAs      string        `json:",omitzero"`
	FirstType    string
	NamesWrapper bool
	IsSource     bool // of Entry
}

// Entry is the plugin entry whose checks were run.
type Entry struct {
	Path         string // of its file; empty if the folder has none
	Mode         string
	Fault        *answer.Fault `json:",omitzero"` // in its readiness block
	Timeout      time.Duration
	Flaws        []confdir.Flaw `json:",omitzero"`
	BadAddresses []string       `json:",omitzero"` // in its policies
	// LacksServiceRoute is for an overlay, whose plugins add no route to Services by themselves.
	LacksServiceRoute bool `json:",omitzero"`

	Chain     confdir.ChainMistake `json:",omitzero"`
	Misplaced []string             `json:",omitzero"` // settings that stand beside the readiness block

	// Source is the config that it follows. For one that install wrote, NextStep is what the watcher would
	// change, and Refusal is why nothing can be. For one written by hand, Differs is a key in which the two do.
	Source, NextStep, Refusal, Differs string `json:",omitzero"`
}

// Program is a file in the bin folder.
type Program struct {
	Name       string
	Path       string        `json:",omitzero"`
	Fault      *answer.Fault `json:",omitzero"` // it was not found
	IsEmpty    bool          `json:",omitzero"`
	StartFault *answer.Fault `json:",omitzero"`
	Version    string        `json:",omitzero"`

	info os.FileInfo
}

func (s *Surveyor) readInstallation(
	ctx context.Context, found confdir.Found, followed profile.Entry, look gate.Look, r containerd.Runtime,
) Installation {
	paths, err := confdir.List(r.Conf)
	in := Installation{ListFault: files.FaultOf(err), BinIsLink: files.IsLink(r.Bin)}
	for _, path := range paths {
		file, err := confdir.Load(path)
		c := Config{
			Path: path, Fault: files.FaultOf(err), SavedAs: file.SavedAs,
			NamesWrapper: s.Profile.WrapperIn(file) >= 0, IsSource: files.SamePath(path, found.Source),
		}
		if err == nil {
			c.FirstType = netconf.Type(file.Entries[0])
		}
		in.Configs, in.secrets = append(in.Configs, c), append(in.secrets, netconf.SecretsIn("", file.Data)...)
	}
	in.Entry = Entry{
		Path: found.File.Path, Mode: found.Mode(), Fault: answer.FaultOf(found.Fault),
		Timeout: found.Timeout, Flaws: confdir.Flaws(followed.Config, look.Reading.Needs),
	}
	if attaching := found.RealEntry(followed); attaching.Entry != nil && attaching.IsComplete() {
		isOverlay := look.Reading.HasHNS && s.Profile.Needs(attaching).Type == hnsready.Overlay
		in.Entry.BadAddresses = confdir.BadAddresses(attaching)
		in.Entry.LacksServiceRoute = isOverlay && confdir.ServiceRanges(attaching) == nil
	}
	for _, name := range confdir.PluginNames(s.Profile, found.File, look.Reading.Needs) {
		in.Plugins = append(in.Plugins, locate(name, r.BinDirs()...))
	}
	if look.Of(gate.CheckPlugin).Ready() {
		in.RealPlugin = s.tryToStart(ctx, locate(followed.Plugin, r.BinDirs()...), s.last.Installation.RealPlugin)
	}
	if found.Wrapped {
		in.Entry.Chain = confdir.ChainMistakeIn(s.Profile, found.File, followed.Config)
		in.Entry.Misplaced = confdir.MisplacedKeys(found.Config)
		in.wrappers = s.readWrappers(ctx, found.Config.Entry.Text("type"), followed.Plugin, r)
		in.Wrapper = firstBroken(in.wrappers)
		in.Wrapper.Version = s.versionOf(ctx, in.Wrapper)
		in.Unwritable = unwritable(s.Machine.StateDir(), found.LogPath(s.Machine.DefaultLog()))
	}
	return in
}

func locate(name string, dirs ...string) Program {
	path, err := gate.LocatePlugin(name, dirs)
	info, _ := os.Stat(path)
	isEmpty := info != nil && info.Size() == 0
	return Program{Name: name, Path: path, Fault: answer.FaultOf(err), IsEmpty: isEmpty, info: info}
}

// tryToStart does not start a file again that could be started last time, unless it has changed or is locked.
func (s *Surveyor) tryToStart(ctx context.Context, p, last Program) Program {
	if p.Fault != nil {
		return p
	}
	f, err := textfile.Open(p.Path)
	isLocked := err != nil || f.Close() != nil
	if isLocked || last.StartFault != nil || !textfile.IsUnchanged(last.info, p.info) {
		p.StartFault = files.FaultOf(s.Machine.CanStart(ctx, p.Path))
	}
	return p
}

// versionOf asks the wrapper that the runtime would run, which need not be this one.
func (s *Surveyor) versionOf(ctx context.Context, wrapper Program) string {
	if !s.Thorough {
		return ""
	}
	return install.VersionAt(ctx, s.Machine, s.Profile.Name, wrapper.Path, s.Timeout)
}

func unwritable(stateDir, logFile string) (obstacles []string) {
	dirs := []string{stateDir}
	if logFile != "" {
		dirs = append(dirs, filepath.Dir(logFile))
	}
	if files.IsLink(logFile) {
		obstacles = append(obstacles, logFile+" is a link, which hnsgate does not follow")
	}
	for _, dir := range dirs {
		if err := files.WriteObstacle(dir); err != nil {
			obstacles = append(obstacles, fmt.Sprintf("%s cannot be written: %v", files.Abs(dir), err))
		}
	}
	return obstacles
}

// compareWithSettings asks the same plan that install and the watcher do. Of a config written by
// hand it compares only what containerd takes from that, and not from its source.
func (s *Surveyor) compareWithSettings(n *Node, found confdir.Found, stored install.Stored) {
	e := &n.Installation.Entry
	if !stored.HasNeitherFile() {
		n.Installation.Settings = Settings{
			Path:       install.SettingsPath(s.Machine),
			Summary:    stored.Settings.String(),
			Fault:      answer.FaultOf(stored.SettingsFault),
			HasService: stored.Settings.HasService(),
		}
	}
	if stored.SettingsFault == nil && stored.Settings.HasService() {
		n.Installation.Settings.Fault = answer.FaultOf(install.CheckSettingsOwner(s.Machine))
	}
	if stored.HasSettings() {
		installer := install.Installer{Machine: s.Machine, Profile: s.Profile, Stored: stored, Runtime: n.Runtime}
		plan := installer.Plan()
		if plan.Problem != nil && plan.State != install.WrappedByHand {
			e.Refusal = plan.Problem.Error()
		}
		if plan.Ours.Source != "" && plan.Ours.Path == found.File.Path {
			if e.Source = cmp.Or(plan.Source.Path, plan.Ours.Source); len(plan.Steps) > 0 {
				e.NextStep = plan.Steps[0].Description
			}
			return
		}
	}
	source, err := confdir.Load(found.Source)
	if i := s.Profile.WrappableIn(source); err == nil && i >= 0 {
		e.Source = source.Path
		for _, key := range []string{"capabilities", "cniVersion", "name"} {
			if !jsonobj.Equal(found.Config.Entry.Get(key), source.Passed(i).Get(key)) {
				e.Differs = key
			}
		}
	}
}
