package gate

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Machine is the node, as far as a look and a wait need it.
type Machine interface {
	HNS
	boot.Memory
	process.Lister
	lock.Locker
	HasHNS() bool
	DefaultLog() string
	Adapters(context.Context) ([]hnsready.Adapter, error)
}

// HNS is what a look and the confirmation ask.
type HNS interface {
	Networks(ctx context.Context, name string) ([]hnsready.Network, error)
	QuickNetworks(ctx context.Context, name string) ([]hnsready.Network, error)
	EndpointsOn(ctx context.Context, networkID, name string) ([]hns.Endpoint, error)
}

// Subject is what a look is taken at: some needs, on a machine.
type Subject struct {
	Machine Machine
	Needs   profile.Needs
	BinDirs []string
	// Profile and Config are where Needs came from. They are zero if there is no config.
	Profile profile.Profile
	Config  netconf.Config
}

// Parse returns all checks of a plugin entry. With an error see [netconf.Parse].
func Parse(m Machine, p profile.Profile, entry []byte, binDirs []string) (Subject, error) {
	conf, err := netconf.Parse(entry, p.Plugins[0])
	return Subject{Machine: m, Profile: p, BinDirs: binDirs}.With(conf), err
}

// With returns s with another config, and the needs that follow from it.
func (s Subject) With(conf netconf.Config) Subject {
	s.Config, s.Needs = conf, s.Profile.Needs(conf)
	return s
}

// AlsoSkipping returns s with more names to skip.
func (s Subject) AlsoSkipping(names []string) Subject {
	conf := s.Config
	for _, name := range names {
		if !slices.Contains(conf.Skip, name) {
			conf.Skip = append(slices.Clip(conf.Skip), name)
		}
	}
	return s.With(conf)
}

// Follow returns s with the entry that its source has now. With an error it returns s itself.
func (s Subject) Follow(ctx context.Context, limit time.Duration) (Subject, error) {
	path := s.Config.Source
	if path == "" {
		return s, nil
	}
	source, err := answer.Within(ctx, limit, func() (netconf.File, error) { return netconf.LoadFile(path) })
	if err != nil {
		return s, err
	}
	conf, err := s.Config.Follow(source, s.Profile.IsWrapper)
	if err != nil {
		return s, &fs.PathError{Op: "follow", Path: path, Err: err}
	}
	return s.With(conf), nil
}

// Found is the entry in a config folder whose checks a command should run.
type Found struct {
	Subject
	File    netconf.File // zero if the folder has none, and Needs are the usual ones
	Wrapped bool         // it names this program
	Fault   error        // in its readiness block
}

// Find returns the first entry that names the program or that it could wrap, even
// in a file that is shadowed.
func Find(m Machine, p profile.Profile, dirs containerd.Dirs) Found {
	paths, _ := netconf.List(dirs.Conf)
	for _, path := range paths {
		f, err := netconf.Load(path)
		if err != nil {
			continue
		}
		if i := p.WrapperIn(f); i >= 0 {
			s, fault := Parse(m, p, f.Passed(i).Bytes(), []string{dirs.Bin})
			if netconf.IsOwn(path) {
				s = s.AlsoSkipping(netconf.ReadSkipFile(dirs.Conf))
			}
			return Found{Subject: s, File: f, Wrapped: true, Fault: fault}
		}
		if i := p.WrappableIn(f); i >= 0 {
			readiness := jsonobj.Object{}.WithText("plugin", netconf.Type(f.Entries[i]))
			s, _ := Parse(m, p, f.Passed(i).With("readiness", readiness.Bytes()).Bytes(), []string{dirs.Bin})
			return Found{Subject: s, File: f}
		}
	}
	return Found{Subject: Subject{Machine: m, Profile: p, Needs: p.Usual}}
}

// LogFile returns the log that the entry's calls write, or "" if that is turned off.
func (f Found) LogFile() string {
	switch {
	case f.File.Path == "", f.Config.LogFile == netconf.DefaultLogFile:
		return files.Abs(f.Machine.DefaultLog())
	case f.Config.LogFile == "":
		return ""
	}
	return files.Abs(f.Config.LogFile)
}

// Mode is "enforce", "observe", or "off" if the entry does not name this program.
func (f Found) Mode() string {
	switch {
	case !f.Wrapped:
		return "off"
	case f.Config.DelegateOnTimeout:
		return "observe"
	}
	return "enforce"
}

// NoConfig is the verdict on a folder that has no config to take the checks from.
func NoConfig(p profile.Profile, dir string) hnsready.Verdict {
	seen := fmt.Sprintf("there is no usable config for %s in %s", p.Plugins[0], dir)
	return named(Source, hnsready.Fail(hnsready.Missing, seen, "run doctor, or pass --conf-dir"))
}
