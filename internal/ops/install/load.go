package install

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/hnsgate/hnsgate/internal/ops/containerd"
)

// errSettingsDeleted is the fault of a node that has a record, but no settings file.
var errSettingsDeleted = errors.New("has been deleted")

// Stored is what the settings' folder says.
type Stored struct {
	// Settings are those of the settings file, or the record's if that file cannot be used. Without either they are zero.
	Settings Settings
	// SettingsFault is why the settings file cannot be used. It is [fs.ErrNotExist] only if there is no record either.
	SettingsFault error
	// Record is zero if there is none that can be used.
	Record Record
}

// ReadStored reads the settings file and the record.
func ReadStored(m Machine) Stored {
	// The settings are read first because uninstall removes them last, so that it never looks like a deleted file.
	settings, fault := LoadSettings(m)
	record, err := LoadRecord(m)
	if err != nil {
		// A record that is absent or broken is made anew.
		return Stored{Settings: settings, SettingsFault: fault}
	}
	if fault != nil {
		settings = record.Settings
	}
	if errors.Is(fault, fs.ErrNotExist) {
		fault = fmt.Errorf("%s %w", SettingsPath(m), errSettingsDeleted)
	}
	return Stored{Settings: settings, SettingsFault: fault, Record: record}
}

// HasSettings reports whether there are settings to follow.
func (s Stored) HasSettings() bool { return s.Settings.Mode != "" }

// HasNeitherFile reports whether the node has no settings file and no record, as it has before the first install.
func (s Stored) HasNeitherFile() bool { return errors.Is(s.SettingsFault, fs.ErrNotExist) }

// HasBrokenSettings reports whether there is a settings file that cannot be used.
func (s Stored) HasBrokenSettings() bool {
	isAbsent := s.HasNeitherFile() || errors.Is(s.SettingsFault, errSettingsDeleted)
	return s.SettingsFault != nil && !isAbsent
}

// Load uses the stored settings.
// If neither the settings file nor the record has settings, it rebuilds them from what is installed on the node.
// It looks in the given folders if no others are known. Load returns a warning for each setting that is
// lost, and fails only if a config of ours cannot be read.
func (in *Installer) Load(given containerd.Dirs) (warnings []string, err error) {
	stored := in.readStored()
	in.recoverRecord()
	if stored.HasSettings() {
		in.Use(stored.Settings)
	} else {
		warnings, err = in.takeOver(in.dirsInBrokenSettings(given))
	}
	// A config that nothing has recorded is recorded now, before other settings lead away from it.
	if len(in.configsIn(in.Runtime.Conf)) > 0 {
		in.Record.ConfDirs = uniqueFolders(in.Record.ConfDirs, []string{in.Runtime.Conf})
	}
	return warnings, err
}

// Reload is the watcher's Load, for each round. It returns the settings to follow, and leaves it to the caller to
// [Installer.Use] them, as detecting the runtime is costly. Their mode is empty if hnsgate has been uninstalled.
func (in *Installer) Reload() Settings {
	stored := in.readStored()
	if stored.HasSettings() {
		return stored.Settings
	}
	// uninstall removes our config before the two files. So if that is still there, the files were lost in another way.
	ours, err := in.findOurs(in.allConfigs()...)
	if err != nil || ours.Path == "" {
		return Settings{ConfDir: in.Settings.ConfDir, BinDir: in.Settings.BinDir}
	}
	s, _ := in.withSettingsOf(ours, in.Settings) // An invalid setting is dropped, and the new ones are logged.
	return s
}

// readStored reads both files, and notes all but the settings. If the record is lost, the installer keeps what it
// knows, and the next plan stores that again.
func (in *Installer) readStored() Stored {
	stored := ReadStored(in.Machine)
	in.SettingsFault = stored.SettingsFault
	if stored.Record.Format != 0 {
		in.Record = stored.Record
	}
	return stored
}
