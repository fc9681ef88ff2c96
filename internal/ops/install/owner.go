package install

import (
	"fmt"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// CheckSettingsOwner returns an error if this process trusts the settings file, but the service does not.
// An editor or a copy can leave the file to the account of the administrator who saved it.
func CheckSettingsOwner(m Machine) error {
	path := SettingsPath(m)
	if admin.IsPersonal(path) {
		return fmt.Errorf("%s belongs to your own account, so the service refuses it until you run install", path)
	}
	return nil
}

// settingsHandover returns the step that lets the service trust the settings file, if it does not.
func (in *Installer) settingsHandover() []Step {
	path := SettingsPath(in.Machine)
	if !admin.IsPersonal(path) {
		return nil
	}
	return []Step{newStep("give "+path+" to the Administrators", func() error { return files.Restrict(path) })}
}
