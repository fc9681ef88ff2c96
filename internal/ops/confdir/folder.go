// Package confdir reads the CNI config folder as containerd does, and finds the mistakes in its configs.
package confdir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/containernetworking/cni/libcni"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// OwnNames are the names that install may give its config. It takes the first that sorts ahead of the distribution's.
var OwnNames = []string{"00-hnsgate.conflist", "0-0-hnsgate.conflist", "!hnsgate.conflist"}

// IsOwn reports whether install wrote the config at path.
func IsOwn(path string) bool { return slices.Contains(OwnNames, filepath.Base(path)) }

// List returns the configs in dir, in byte order. containerd loads the first, and tries no other if that is broken.
func List(dir string) ([]string, error) {
	return libcni.ConfFiles(dir, []string{".conf", ".conflist", ".json"})
}

// Load returns the config at path, and an error for one that containerd would refuse. The encoding is an
// exception: Load accepts a file whose SavedAs is set, which containerd cannot load.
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

func validate(f netconf.File) error {
	isNamedAsList := filepath.Ext(f.Path) == ".conflist"
	if f.IsList && !isNamedAsList {
		return errors.New(`it has "plugins", so its name must end in .conflist`)
	}
	// libcni reads this key in lower case only.
	hasPlugins := slices.ContainsFunc(f.Top, func(m jsonobj.Member) bool { return m.Key == "plugins" })
	if isNamedAsList && !hasPlugins {
		return errors.New(`it is a .conflist without "plugins"`)
	}
	if f.Top.Text("name") == "" {
		return errors.New(`it has no "name"`)
	}
	if isNamedAsList {
		_, err := libcni.ConfListFromBytes(f.Data)
		return err
	}
	_, err := libcni.NetworkPluginConfFromBytes(f.Data)
	return err
}
