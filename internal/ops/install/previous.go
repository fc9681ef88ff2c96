package install

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// previous returns the config whose settings are kept. If somebody has emptied the config folder, that
// is the backup: without it an observing node would come back enforcing.
func (in *Installer) previous(plan Plan) Installed {
	found := plan.stored()
	if found.Path == "" {
		if backup := in.backup(); backup.Source != "" && files.SamePath(filepath.Dir(backup.Source), in.Runtime.Conf) {
			found = backup
		}
	}
	if found.Path != "" {
		in.lastSeen = found
	}
	return in.lastSeen
}

func (in *Installer) backup() Installed {
	f, _ := netconf.LoadFileWith(files.OpenTrusted, in.backupPath()) // it may be absent
	return in.installed(f)
}

func (in *Installer) backupPath() string {
	return filepath.Join(files.Abs(in.StateDir), in.Profile.Name+".conflist.backup")
}

// BackUp copies our config to the state folder, if it has changed. A failure there stops nothing.
func (in *Installer) BackUp() {
	paths := in.withdrawnPaths()
	for _, name := range confdir.OwnNames {
		paths = slices.Insert(paths, 0, filepath.Join(in.Runtime.Conf, name))
	}
	ours, _ := in.findOurs(paths...)
	if ours.Source != "" && !bytes.Equal(in.backup().Data, ours.Data) {
		_ = files.WritePrivate(in.backupPath(), ours.Data)
	}
}

// skipFile has more names for readiness.skip. It is folded into that once, and removed.
func (in *Installer) skipFile() string { return filepath.Join(in.Runtime.Conf, "hnsgate.skip") }

func (in *Installer) withSkipFile(s Settings) Settings {
	data, err := files.ReadTrusted(in.skipFile(), netconf.MaxFileSize)
	if err != nil {
		return s
	}
	names, _ := textfile.Decode(data)
	return s.withSkip(append(s.Skipped(), strings.Fields(string(names))...))
}
