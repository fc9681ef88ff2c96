package confdir

import (
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Found is the entry in a config folder whose checks a command should run.
type Found struct {
	profile.Entry
	File    netconf.File // zero if the folder has none, and the needs are the usual ones
	Wrapped bool         // it names this program
	Fault   error        // in its readiness block
}

// Find returns the first entry that names the program or that it could wrap, even
// in a file that is shadowed.
func Find(p profile.Profile, confDir, binDir string) Found {
	paths, _ := List(confDir)
	for _, path := range paths {
		f, err := Load(path)
		if err != nil {
			continue
		}
		if i := p.WrapperIn(f); i >= 0 {
			e, fault := p.Parse(f.Passed(i).Bytes(), []string{binDir})
			return Found{Entry: e, File: f, Wrapped: true, Fault: fault}
		}
		if i := p.WrappableIn(f); i >= 0 {
			readiness := jsonobj.Object{}.WithText("plugin", netconf.Type(f.Entries[i]))
			e, _ := p.Parse(f.Passed(i).With("readiness", readiness.Bytes()).Bytes(), []string{binDir})
			return Found{Entry: e, File: f}
		}
	}
	return Found{Entry: profile.Entry{Profile: p, BinDirs: []string{binDir}}}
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
	return gate.Named(gate.Fail(hnsready.Missing, seen, "run doctor, or pass --conf-dir"), gate.CheckSource, "")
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
