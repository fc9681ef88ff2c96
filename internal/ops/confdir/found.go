package confdir

import (
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Found is the entry in a config folder whose checks a command should run.
type Found struct {
	profile.Entry
	// File is zero if the folder has no such entry. The needs are then the profile's usual ones.
	File netconf.File
	// Wrapped is set if the entry names this program.
	Wrapped bool
	// Fault is what is wrong with the entry's readiness block.
	Fault error
}

// Find returns the first entry that names the program or that it could wrap, even in a file that is shadowed.
func Find(p profile.Profile, confDir string, binDirs ...string) Found {
	paths, _ := List(confDir) // A folder that cannot be listed has no entry, and doctor says why.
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
			// The block is our own, so it has no fault that an operator could correct.
			e, _ := p.Parse(f.Passed(i).With("readiness", readiness.Bytes()).Bytes(), binDirs)
			e.IsUnwrapped = true
			return Found{Entry: e, File: f}
		}
	}
	return Found{Entry: profile.Entry{Profile: p, BinDirs: binDirs, IsUnwrapped: true}}
}

// LogPath returns the log that the entry's calls write, or "" if that is turned off.
func (f Found) LogPath(defaultLog string) string {
	if f.File.Path == "" || f.LogFile == netconf.DefaultLogFile {
		return files.Abs(defaultLog)
	}
	if f.LogFile == "" {
		return ""
	}
	return files.Abs(f.LogFile)
}

// Mode returns "enforce" or "observe", or "off" if the entry does not name this program.
func (f Found) Mode() string {
	if !f.Wrapped {
		return "off"
	}
	return f.Settings.Mode()
}

// RealEntry returns the entry that the real plugin gets. followed is f's own entry, after following its source.
func (f Found) RealEntry(followed profile.Entry) netconf.Config {
	i := f.Profile.WrappableIn(f.File)
	if followed.IsComplete() || i < 0 {
		return followed.Config
	}
	return netconf.Config{
		Settings: netconf.Settings{Plugin: netconf.Type(f.File.Entries[i])},
		Entry:    f.File.Passed(i),
	}
}

// PluginNames returns the names of all plugins that an ADD of this file runs, except the wrapper.
// needs are those of the entry that was found in the file.
func PluginNames(p profile.Profile, file netconf.File, needs gate.Needs) []string {
	names := append([]string{netconf.PluginName(needs.Plugin)}, needs.Delegates...)
	for _, entry := range file.Entries {
		name := netconf.Type(entry)
		if !p.IsWrapper(entry) {
			names = append(names, name, netconf.Type(entry.Object("ipam")))
		}
		// Beside a gate-only entry, the real plugin has an entry of its own.
		if slices.Contains(p.Plugins, name) {
			conf := netconf.Config{Settings: netconf.Settings{Plugin: name}, Entry: entry}
			names = append(names, p.Needs(conf).Delegates...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
