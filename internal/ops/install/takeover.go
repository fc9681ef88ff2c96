package install

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// The releases up to 6d7a402 had no settings file. They kept the settings in four places: the service's command line,
// the watcher's volatile text, our config or a copy of it, and a file of checks to skip. Only this file reads those.

// withdrawnSuffix ends the name of a config that such a release has put aside.
const withdrawnSuffix = ".withdrawn"

// takeOver uses the settings that such a release has left. given are the folders to look in if nothing names any.
// It returns a warning for each setting that is lost, and an error if a config of ours cannot be read.
func (in *Installer) takeOver(given containerd.Dirs) (warnings []string, err error) {
	s := in.earlierWatcherSettings(given)
	in.Use(s)

	ours, err := in.earlierConfig()
	if ours.Path != "" {
		s, warnings = in.withSettingsOf(ours, s)
	} else if s.Mode == Enforce {
		s.Mode = Observe
		warnings = []string{"the service's mode is lost with its config, so it only observes"}
	}
	in.Settings = in.withSkipFile(s)
	return warnings, err
}

// earlierWatcherSettings returns the flags of the service, or else what the last watcher of this boot has noted.
func (in *Installer) earlierWatcherSettings(given containerd.Dirs) Settings {
	s := Settings{ConfDir: given.Conf, BinDir: given.Bin}
	if line := in.ownService(); line != nil {
		return s.With(serviceFlags(line[1:]))
	}
	var lastWatcher struct{ MetricsFile string }
	_ = json.Unmarshal([]byte(in.Machine.VolatileText("watcher")), &lastWatcher) // There may have been no watcher.
	s.MetricsFile = lastWatcher.MetricsFile
	return s
}

// serviceFlags reads the service's arguments, each of which is --name or --name=value.
func serviceFlags(args []string) Flags {
	flags := Flags{"service": {"true"}}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
		}
		flags[name] = append(flags[name], value)
	}
	return flags
}

// earlierConfig returns our config, or else a withdrawn one, or else the backup. Its path is empty if there is none.
// The error is that of a config that cannot be read, and the backup is returned in spite of it.
func (in *Installer) earlierConfig() (Installed, error) {
	ours, err := in.findOurs(slices.Concat(in.allConfigs(), in.ownPaths(withdrawnSuffix))...)
	if ours.Path != "" {
		return ours, nil
	}
	backup, _ := netconf.LoadFileWith(files.OpenTrusted, in.backupPath()) // There may be no backup.
	return in.installed(backup), err
}

// withSettingsOf returns s with the mode and the readiness block of an installed config, and a warning for each
// setting that it drops.
func (in *Installer) withSettingsOf(ours Installed, s Settings) (Settings, []string) {
	block, warnings := validSettings(ours)
	was, _ := parseReadiness(ours.Readiness) // In spite of an error it has the settings that are valid.
	s.Mode = was.Mode()
	s.ObserveTimeout = nil
	if s.Mode == Observe {
		if was.Timeout > 0 {
			s.ObserveTimeout, _ = json.Marshal(was.Timeout.String()) // A string always encodes.
		} else {
			block = block.Without("timeout")
		}
		if timeout := enforcingTimeout(ours); timeout != nil {
			block = block.With("timeout", timeout)
		}
	}
	s.Readiness = block.Bytes()
	return s.With(nil), warnings
}

// validSettings returns what an operator has set in a config's readiness block, and a warning for each invalid key.
func validSettings(ours Installed) (block jsonobj.Object, warnings []string) {
	for _, m := range ours.Readiness.Without(derivedKeys...) {
		if err := checkReadiness(m); err != nil {
			warnings = append(warnings, fmt.Sprintf("a setting in %s is invalid, and is dropped: %v", ours.Path, err))
			continue
		}
		block = append(block, m)
	}
	return block, warnings
}

// enforcingTimeout returns the timeout that an observing config has kept for later, or nil if it has no valid one.
func enforcingTimeout(ours Installed) json.RawMessage {
	timeout := ours.Entries[ours.Index].Object(netconf.ChainKey).Get("enforcingTimeout")
	if timeout == nil {
		return nil
	}
	if err := checkReadiness(jsonobj.Member{Key: "timeout", Value: timeout}); err != nil {
		return nil
	}
	return timeout
}

// withSkipFile returns s with the names in the file of checks to skip, if there is one.
func (in *Installer) withSkipFile(s Settings) Settings {
	data, err := files.ReadTrusted(in.skipFile(), netconf.MaxFileSize)
	if err != nil {
		return s
	}
	names, _ := textfile.Decode(data)
	return s.With(Flags{"skip": append(s.Gate().Skip, string(names))})
}

func (in *Installer) backupPath() string {
	return filepath.Join(files.Abs(in.Machine.StateDir()), in.Profile.Name+".conflist.backup")
}

func (in *Installer) skipFile() string { return filepath.Join(in.Runtime.Conf, "hnsgate.skip") }

// litter returns the paths of what earlier releases, and runs that were killed, may have left.
func (in *Installer) litter() []string {
	paths := append(in.ownPaths(withdrawnSuffix), in.backupPath(), in.skipFile())
	for _, path := range in.ownPaths("") {
		paths = append(paths, files.Beside(path, ".tmp")...)
	}
	return paths
}
