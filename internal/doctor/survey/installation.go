package survey

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// Installation is the content of the runtime's config and bin folders.
type Installation struct {
	Configs   []Config      // in the order in which containerd would take them
	ListFault *answer.Fault `json:",omitzero"`
	Entry     Entry

	Wrapper, RealPlugin Program
	Plugins             []Program // all that an ADD runs, except the wrapper
	Withdrawn           string    `json:",omitzero"` // the file that keeps our config since it was withdrawn
	Unwritable          []string  // why the state folder or the log's cannot be written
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
	Flaws        []profile.Flaw `json:",omitzero"`
	BadAddresses []string       `json:",omitzero"` // in its policies

	Chain     profile.ChainMistake `json:",omitzero"`
	Misplaced []string             `json:",omitzero"` // settings that stand beside the readiness block
	SkipFault string               `json:",omitzero"` // an unknown name

	// Source is the config that it follows. For one that install wrote, NextStep is what the next pod would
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
	ctx context.Context, found gate.Found, look gate.Look, r containerd.Dirs,
) Installation {
	paths, err := netconf.List(r.Conf)
	in := Installation{ListFault: files.FaultOf(err)}
	for _, path := range paths {
		file, err := netconf.Load(path)
		c := Config{
			Path: path, Fault: files.FaultOf(err), SavedAs: file.SavedAs,
			NamesWrapper: s.Profile.WrapperIn(file) >= 0, IsSource: files.SamePath(path, found.Config.Source),
		}
		if err == nil {
			c.FirstType = netconf.Type(file.Entries[0])
		}
		in.Configs = append(in.Configs, c)
	}
	in.Entry = Entry{
		Path: found.File.Path, Mode: found.Mode(), Fault: answer.FaultOf(found.Fault),
		Timeout: found.Config.Timeout, Flaws: profile.Flaws(look.Config, look.Reading.Needs),
		BadAddresses: profile.BadAddresses(look.Config.Entry),
	}
	for _, name := range s.Profile.PluginNames(found.File, look.Reading.Needs) {
		in.Plugins = append(in.Plugins, locate(name, r.Bin))
	}
	if look.Of(gate.Plugin).Ready() {
		in.RealPlugin = s.tryToStart(ctx, locate(look.Config.Plugin, r.Bin), s.last.Installation.RealPlugin)
	}
	plan, refusal := install.PlanFollowing(s.Profile, r.Conf)
	in.Withdrawn = plan.Withdrawn.Path
	if found.Wrapped {
		in.Entry.Chain, in.Entry.Misplaced = s.Profile.ChainMistakeIn(found.File, look.Config), found.Config.MisplacedKeys()
		if err := install.CheckSkip(s.Profile, found.Config.Skip); err != nil {
			in.Entry.SkipFault = err.Error()
		}
		in.Wrapper = s.tryToStart(ctx, locate(found.Config.Entry.Text("type"), r.Bin), s.last.Installation.Wrapper)
		in.Wrapper.Version = s.versionOf(ctx, in.Wrapper)
		in.Unwritable = unwritable(s.Machine.StateDir(), found.LogFile())
		s.compareWithSource(&in.Entry, found, plan, refusal)
	}
	return in
}

func locate(name, dir string) Program {
	path, info, err := files.LocatePlugin(name, []string{dir})
	return Program{Name: name, Path: path, Fault: answer.FaultOf(err), IsEmpty: err == nil && info.Size() == 0, info: info}
}

// tryToStart does not start a file again that could be started last time, unless it has changed or is locked.
func (s *Surveyor) tryToStart(ctx context.Context, p, last Program) Program {
	if p.Fault != nil {
		return p
	}
	startedBefore := last.StartFault == nil && isUnchanged(last.info, p.info)
	if !startedBefore || !canOpen(p.Path) {
		p.StartFault = files.FaultOf(s.Machine.CanStart(ctx, p.Path))
	}
	return p
}

func canOpen(path string) bool {
	f, err := textfile.Open(path)
	return err == nil && f.Close() == nil
}

// versionOf asks the wrapper that the runtime would run, which need not be this one.
func (s *Surveyor) versionOf(ctx context.Context, wrapper Program) string {
	if !s.Thorough || !admin.OwnsFile(wrapper.Path) {
		return ""
	}
	command := process.Command{Path: wrapper.Path, Args: []string{"version"}, Env: []string{"CNI_COMMAND="}}
	out, _ := process.Run(ctx, s.Machine, s.Timeout, command)
	if words := strings.Fields(string(out.Stdout)); len(words) == 3 && words[0] == s.Profile.Name {
		return words[1]
	}
	return ""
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

// compareWithSource asks the same plan that install and ADD do. Of a config written by
// hand it compares only what containerd takes from that, and not from its source.
func (s *Surveyor) compareWithSource(e *Entry, found gate.Found, plan install.Plan, refusal error) {
	if plan.Ours.Source != "" && plan.Ours.Path == found.File.Path {
		e.Source = cmp.Or(plan.Source.Path, plan.Ours.Source)
		if len(plan.Steps) > 0 {
			e.NextStep = plan.Steps[0].Description
		} else if refusal != nil {
			e.Refusal = refusal.Error()
		}
		return
	}
	source, err := netconf.Load(found.Config.Source)
	if i := s.Profile.WrappableIn(source); err == nil && i >= 0 {
		e.Source = source.Path
		for _, key := range []string{"capabilities", "cniVersion", "name"} {
			if !jsonobj.Equal(found.Config.Entry.Get(key), source.Passed(i).Get(key)) {
				e.Differs = key
			}
		}
	}
}
