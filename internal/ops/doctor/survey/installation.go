package survey

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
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
	// Configs are in the order in which containerd would take them.
	Configs   []Config
	ListFault *answer.Fault `json:",omitzero"`
	Entry     Entry
	Settings  Settings `json:",omitzero"`

	Wrapper, RealPlugin Program
	// Plugins are all that an ADD runs, except the wrapper.
	Plugins []Program
	// BinIsLink is set for a bin folder like RKE2's, which an upgrade moves.
	BinIsLink bool `json:",omitzero"`
	// Unwritable says why the state folder or the log's cannot be written.
	Unwritable []string

	// secrets are the credentials in the configs, which are blanked in the log.
	secrets []string
	// wrappers has one for each bin folder that needs a copy.
	wrappers []Program
}

// Config is a file in the config folder.
type Config struct {
	Path         string
	Fault        *answer.Fault `json:",omitzero"`
	SavedAs      string        `json:",omitzero"`
	FirstType    string
	NamesWrapper bool
	// IsSource is set for the config that the installation's Entry follows.
	IsSource bool
}

// Entry is the plugin entry whose checks were run.
type Entry struct {
	// Path is that of its file. It is empty if the folder has no such entry.
	Path string
	Mode string
	// Fault is a mistake in its readiness block.
	Fault   *answer.Fault `json:",omitzero"`
	Timeout time.Duration
	Flaws   []confdir.Flaw `json:",omitzero"`
	// BadAddresses are those in its policies that are not valid.
	BadAddresses []string `json:",omitzero"`
	// LacksServiceRoute is for an overlay, whose plugins add no route to Services by themselves.
	LacksServiceRoute bool `json:",omitzero"`

	Chain confdir.ChainMistake `json:",omitzero"`
	// Misplaced are the settings that stand beside the readiness block, and not in it.
	Misplaced []string `json:",omitzero"`

	// Source is the config that it follows.
	Source string `json:",omitzero"`
	// NextStep is what the watcher would change in a config that install wrote.
	NextStep string `json:",omitzero"`
	// Refusal is why install can wrap no source.
	Refusal string `json:",omitzero"`
	// Differs is a key in which a config that was written by hand differs from its source.
	Differs string `json:",omitzero"`
}

// Program is a file in the bin folder.
type Program struct {
	Name string
	Path string `json:",omitzero"`
	// Fault is set if it was not found.
	Fault      *answer.Fault `json:",omitzero"`
	IsEmpty    bool          `json:",omitzero"`
	StartFault *answer.Fault `json:",omitzero"`
	Version    string        `json:",omitzero"`

	info os.FileInfo
}

// readInstallation reads the runtime's folders. followed is the entry that was found, after following its source.
func (s *Surveyor) readInstallation(
	ctx context.Context, found confdir.Found, followed profile.Entry, look gate.Look, r containerd.Runtime,
) Installation {
	in := Installation{
		Entry:     s.describeEntry(found, followed, look),
		BinIsLink: files.IsLink(r.Bin),
	}
	s.readConfigs(&in, r.Conf, found.Source)
	for _, name := range confdir.PluginNames(s.Profile, found.File, look.Reading.Needs) {
		in.Plugins = append(in.Plugins, locate(name, r.BinDirs()...))
	}
	if look.Of(gate.CheckPlugin).Ready() {
		in.RealPlugin = s.tryToStart(ctx, locate(followed.Plugin, r.BinDirs()...), s.last.Installation.RealPlugin)
	}
	if found.Wrapped {
		in.wrappers = s.readWrappers(ctx, found.Config.Entry.Text("type"), followed.Plugin, r)
		in.Wrapper = firstBroken(in.wrappers)
		in.Wrapper.Version = s.versionOf(ctx, in.Wrapper)
		in.Unwritable = unwritable(s.Machine.StateDir(), found.LogPath(s.Machine.DefaultLog()))
	}
	return in
}

// readConfigs fills in the configs in dir, and their secrets.
func (s *Surveyor) readConfigs(in *Installation, dir, source string) {
	paths, err := confdir.List(dir)
	in.ListFault = files.FaultOf(err)
	for _, path := range paths {
		file, err := confdir.Load(path)
		config := Config{
			Path:         path,
			Fault:        files.FaultOf(err),
			SavedAs:      file.SavedAs,
			NamesWrapper: s.Profile.WrapperIn(file) >= 0,
			IsSource:     files.SamePath(path, source),
		}
		if err == nil {
			config.FirstType = netconf.Type(file.Entries[0])
		}
		in.Configs = append(in.Configs, config)
		in.secrets = append(in.secrets, netconf.SecretsIn("", file.Data)...)
	}
}

// describeEntry returns the entry that was found, with the mistakes in it.
func (s *Surveyor) describeEntry(found confdir.Found, followed profile.Entry, look gate.Look) Entry {
	entry := Entry{
		Path:    found.File.Path,
		Mode:    found.Mode(),
		Fault:   answer.FaultOf(found.Fault),
		Timeout: found.Timeout,
		Flaws:   confdir.Flaws(followed.Config, look.Reading.Needs),
	}
	attaching := found.RealEntry(followed)
	if attaching.Entry != nil && attaching.IsComplete() {
		isOverlay := look.Reading.HasHNS && s.Profile.Needs(attaching).Type == hnsready.Overlay
		entry.BadAddresses = confdir.BadAddresses(attaching)
		entry.LacksServiceRoute = isOverlay && confdir.ServiceRanges(attaching) == nil
	}
	if found.Wrapped {
		entry.Chain = confdir.ChainMistakeIn(s.Profile, found.File, followed.Config)
		entry.Misplaced = confdir.MisplacedKeys(found.Config)
	}
	return entry
}

// locate returns the program that a runtime would run for this name.
func locate(name string, dirs ...string) Program {
	path, err := gate.LocatePlugin(name, dirs)
	if err != nil {
		return Program{Name: name, Fault: answer.FaultOf(err)}
	}
	info, _ := os.Stat(path) // If it has just gone, the next survey says so.
	isEmpty := info != nil && info.Size() == 0
	return Program{Name: name, Path: path, IsEmpty: isEmpty, info: info}
}

// tryToStart does not start a file again that could be started last time, unless it has changed or is locked.
func (s *Surveyor) tryToStart(ctx context.Context, p, last Program) Program {
	if p.Fault != nil {
		return p
	}
	if isLocked(p.Path) || last.StartFault != nil || !textfile.IsUnchanged(last.info, p.info) {
		p.StartFault = files.FaultOf(s.Machine.CanStart(ctx, p.Path))
	}
	return p
}

func isLocked(path string) bool {
	f, err := textfile.Open(path)
	if err != nil {
		return true
	}
	err = f.Close()
	return err != nil
}

// versionOf asks the wrapper that the runtime would run, which need not be this one.
func (s *Surveyor) versionOf(ctx context.Context, wrapper Program) string {
	if !s.Thorough {
		return ""
	}
	return install.VersionAt(ctx, s.Machine, s.Profile.Name, wrapper.Path, s.Timeout)
}

// unwritable returns what keeps the state or the log from being written.
func unwritable(stateDir, logFile string) []string {
	var obstacles []string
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
