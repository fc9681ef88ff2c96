package netconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// OwnNames are the names that install gives its config: the first that sorts
// ahead of the distribution's.
var OwnNames = []string{"00-hnsgate.conflist", "0-0-hnsgate.conflist", "!hnsgate.conflist"}

// WithdrawnSuffix is added to the name of our config when it is withdrawn. No runtime loads such a file.
const WithdrawnSuffix = ".withdrawn"

// IsOwn reports whether install wrote the config at path.
func IsOwn(path string) bool { return slices.Contains(OwnNames, filepath.Base(path)) }

// List returns the configs in dir, in byte order. containerd loads the first, and
// tries no other if that is broken.
func List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		if !e.IsDir() && slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(e.Name())) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, nil
}

// Load reads a config and refuses what containerd would, except the encoding:
// containerd also cannot load a file whose SavedAs is set.
func Load(path string) (File, error) {
	f, err := LoadFile(path)
	if err != nil {
		return f, err
	}
	if err := validate(f); err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

func validate(f File) error {
	// libcni reads these keys of a list in lower case only.
	exact := func(key string) bool {
		return slices.ContainsFunc(f.Top, func(m jsonobj.Member) bool { return m.Key == key })
	}
	switch wantList := filepath.Ext(f.Path) == ".conflist"; {
	case f.IsList && !wantList:
		return errors.New(`it has "plugins", so its name must end in .conflist`)
	case wantList && (!f.IsList || !exact("plugins")):
		return errors.New(`it is a .conflist without "plugins"`)
	case f.Top.Text("name") == "" || wantList && !exact("name"):
		return errors.New(`it has no "name"`)
	case f.Top.Get("cniVersion") != nil && f.Top.Get("cniVersion")[0] != '"':
		return errors.New(`its "cniVersion" is not a string`)
	}
	for i, entry := range f.Entries {
		var conf types.PluginConf
		if err := json.Unmarshal(entry.Bytes(), &conf); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
		if conf.Type == "" {
			return fmt.Errorf(`entry %d has no "type"`, i+1)
		}
	}
	return nil
}
