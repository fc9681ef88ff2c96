// Package confdir reads the CNI config folder as containerd does, and finds the mistakes in its configs.
package confdir

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// OwnNames are the names that install gives its config: the first that sorts ahead of the distribution's.
var OwnNames = []string{"00-hnsgate.conflist", "0-0-hnsgate.conflist", "!hnsgate.conflist"}

// IsOwn reports whether install wrote the config at path.
func IsOwn(path string) bool { return slices.Contains(OwnNames, filepath.Base(path)) }

// List returns the configs in dir, in byte order. containerd loads the first, and tries no other if that is broken.
func List(dir string) ([]string, error) {
	return libcni.ConfFiles(dir, []string{".conf", ".conflist", ".json"})
}

// Load reads a config and refuses what containerd would, except the encoding:
// containerd also cannot load a file whose SavedAs is set.
func Load(path string) (netconf.File, error) {
	f, err := netconf.LoadFile(path)
	if err != nil {
		return f, err
	}
	if err := validate(f); err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

func validate(f netconf.File) (err error) {
	switch wantList := filepath.Ext(f.Path) == ".conflist"; {
	case f.IsList && !wantList:
		return errors.New(`it has "plugins", so its name must end in .conflist`)
	case wantList && !slices.ContainsFunc(f.Top, func(m jsonobj.Member) bool { return m.Key == "plugins" }):
		return errors.New(`it is a .conflist without "plugins"`) // libcni reads this key in lower case only
	case f.Top.Text("name") == "":
		return errors.New(`it has no "name"`)
	case wantList:
		_, err = libcni.ConfListFromBytes(f.Data)
	default:
		_, err = libcni.NetworkPluginConfFromBytes(f.Data)
	}
	return err
}

// Found is the entry in a config folder whose checks a command should run.
type Found struct {
	profile.Entry
	File    netconf.File // zero if the folder has none, and the needs are the usual ones
	Wrapped bool         // it names this program
	Fault   error        // in its readiness block
}

// Find returns the first entry that names the program or that it could wrap, even in a file that is shadowed.
func Find(p profile.Profile, confDir string, binDirs ...string) Found {
	paths, _ := List(confDir)
	for _, path := range paths {
		f, err := Load(path)
		if err != nil {
			continue
		}
		if i := p.WrapperIn(f); i >= 0 {
			e, fault := p.Parse(f.Passed(i).Bytes(), binDirs)
			return Found{Entry: e, File: f, Wrapped: true, Fault: fault}
		}
		if i := p.WrappableIn(f); i >= 0 {
			readiness := jsonobj.Object{}.WithText("plugin", netconf.Type(f.Entries[i]))
			e, _ := p.Parse(f.Passed(i).With("readiness", readiness.Bytes()).Bytes(), binDirs)
			e.IsUnwrapped = true
			return Found{Entry: e, File: f}
		}
	}
	return Found{Entry: profile.Entry{Profile: p, BinDirs: binDirs, IsUnwrapped: true}}
}

// LogPath returns the log that the entry's calls write, or "" if that is turned off.
func (f Found) LogPath(defaultLog string) string {
	switch {
	case f.File.Path == "", f.LogFile == netconf.DefaultLogFile:
		return files.Abs(defaultLog)
	case f.LogFile == "":
		return ""
	}
	return files.Abs(f.LogFile)
}

// Mode is "enforce", "observe", or "off" if the entry does not name this program.
func (f Found) Mode() string {
	if !f.Wrapped {
		return "off"
	}
	return f.Settings.Mode()
}

// NoConfig is the verdict on a folder that has no config to take the checks from.
func NoConfig(p profile.Profile, dir string) hnsready.Verdict {
	seen := fmt.Sprintf("there is no usable config for %s in %s", p.Plugins[0], dir)
	return gate.Named(hnsready.Fail(hnsready.Missing, seen, "run doctor, or pass --conf-dir"), gate.CheckSource, "")
}

// SkipNotice says what is skipped, and how to undo that. It is empty if nothing is.
func SkipNotice(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "skipping " + strings.Join(names, ", ") + "; to check everything again, run install with --skip="
}

// RealEntry returns the entry that the real plugin gets. followed is f's own, after following its source.
func (f Found) RealEntry(followed profile.Entry) netconf.Config {
	i := f.Profile.WrappableIn(f.File)
	if followed.IsComplete() || i < 0 {
		return followed.Config
	}
	return netconf.Config{Settings: netconf.Settings{Plugin: netconf.Type(f.File.Entries[i])}, Entry: f.File.Passed(i)}
}
