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

// takeOver is the migration from the releases up to 6d7a402, and the only reader of the places that they used.
func (in *Installer) takeOver(given containerd.Dirs) (warnings []string, err error) {
	var lastWatcher struct{ MetricsFile string }
	_ = json.Unmarshal([]byte(in.Machine.VolatileText("watcher")), &lastWatcher) // there may have been none
	s := Settings{ConfDir: given.Conf, BinDir: given.Bin, MetricsFile: lastWatcher.MetricsFile}
	if line := in.ownService(); line != nil {
		flags := Flags{"service": {"true"}}
		for _, arg := range line[1:] {
			name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			if !hasValue {
				value = "true"
			}
			flags[name] = append(flags[name], value)
		}
		s = Settings{ConfDir: given.Conf, BinDir: given.Bin}.With(flags)
	}
	in.Use(s)
	ours, err := in.findOurs(slices.Concat(in.allConfigs(), in.ownPaths(withdrawnSuffix))...)
	if ours.Path == "" {
		backup, _ := netconf.LoadFileWith(files.OpenTrusted, in.backupPath()) // it may be absent
		ours = in.installed(backup)
	}
	if ours.Path != "" {
		s, warnings = in.withSettingsOf(ours, s)
	} else if s.Mode == Enforce {
		s.Mode, warnings = Observe, []string{"the service's mode is lost with its config, so it only observes"}
	}
	if data, err := files.ReadTrusted(in.skipFile(), netconf.MaxFileSize); err == nil {
		names, _ := textfile.Decode(data)
		s = s.With(Flags{"skip": append(s.Gate().Skip, string(names))})
	}
	in.Settings = s
	return warnings, err
}

// withSettingsOf returns s with the mode and the readiness block of an installed config.
func (in *Installer) withSettingsOf(ours Installed, s Settings) (_ Settings, warnings []string) {
	was, _ := parseReadiness(ours.Readiness) // it has the valid settings anyway
	var block jsonobj.Object
	for _, m := range ours.Readiness.Without(derivedKeys...) {
		if err := checkReadiness(m); err != nil {
			warnings = append(warnings, fmt.Sprintf("a setting in %s is invalid, and is dropped: %v", ours.Path, err))
		} else {
			block = append(block, m)
		}
	}
	if s.Mode, s.ObserveTimeout = was.Mode(), nil; s.Mode == Observe && was.Timeout > 0 {
		s.ObserveTimeout, _ = json.Marshal(was.Timeout.String())
	} else if s.Mode == Observe {
		block = block.Without("timeout")
	}
	if timeout := ours.Entries[ours.Index].Object(netconf.ChainKey).Get("enforcingTimeout"); timeout != nil &&
		s.Mode == Observe && checkReadiness(jsonobj.Member{Key: "timeout", Value: timeout}) == nil {
		block = block.With("timeout", timeout)
	}
	s.Readiness = block.Bytes()
	return s.With(nil), warnings
}

const withdrawnSuffix = ".withdrawn"

func (in *Installer) backupPath() string {
	return filepath.Join(files.Abs(in.Machine.StateDir()), in.Profile.Name+".conflist.backup")
}

func (in *Installer) skipFile() string { return filepath.Join(in.Runtime.Conf, "hnsgate.skip") }

// litter is what earlier releases, and runs that were killed, have left.
func (in *Installer) litter() []string {
	paths := append(in.ownPaths(withdrawnSuffix), in.backupPath(), in.skipFile())
	for _, path := range in.ownPaths("") {
		paths = append(paths, files.Beside(path, ".tmp")...)
	}
	return paths
}
