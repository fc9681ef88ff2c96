// Package cnidir finds a node's CNI folders and reads the configs in them as
// containerd does. It mirrors go-cni and libcni, which are too heavy to link.
package cnidir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
)

// OwnNames are the names that install gives its config: the first that sorts
// ahead of the distribution's.
var OwnNames = []string{"00-hnsgate.conflist", "0-0-hnsgate.conflist", "!hnsgate.conflist"}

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

// Load reads a config and refuses what containerd would, but for the encoding:
// containerd also cannot load a file whose SavedAs is set.
func Load(path string) (config.File, error) {
	f, err := config.LoadFile(path)
	if err != nil {
		return f, err
	}
	if err := validate(f); err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

func validate(f config.File) error {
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

// Wrappable returns the index of the entry in f that w can wrap, or -1.
func Wrappable(w config.Wrapper, f config.File) int {
	return slices.IndexFunc(f.Entries, func(e jsonobj.Object) bool { return slices.Contains(w.Plugins, config.Type(e)) })
}

// Foreign says why w cannot wrap f, which has no entry for it, and what to do.
func Foreign(w config.Wrapper, f config.File) (reason, remedy string) {
	kind := config.Type(f.Entries[0])
	reason = fmt.Sprintf("%s is a config for %s, which %s does not wrap", f.Path, kind, w.Name)
	switch {
	case kind == "nat":
		return f.Path + " is a NAT config, probably left by containerd's installer", "delete it: it sorts first, so pods get NAT addresses in place of the cluster's"
	case strings.Contains(kind, "calico"):
		return reason, "use calico-win"
	case strings.Contains(kind, "flannel"), strings.HasPrefix(kind, "win-"), strings.HasPrefix(kind, "sdn"):
		return reason, "use flannel-win"
	}
	return reason, "if it is a leftover delete it; otherwise put a gate-only entry in it by hand"
}

// Entry is the entry whose checks a command should run.
type Entry struct {
	config.Config
	Path    string // of its file; empty if the folder has none and Config is a default
	Wrapped bool   // it names this program
	Fault   error  // in its readiness block
}

// Find returns the first entry in dir that names w or that w could wrap, even in
// a file that is shadowed.
func Find(w config.Wrapper, dir string) Entry {
	paths, _ := List(dir)
	for _, path := range paths {
		f, err := Load(path)
		if err != nil {
			continue
		}
		if i := slices.IndexFunc(f.Entries, w.Owns); i >= 0 {
			conf, fault := config.Parse(w, f.Passed(i).Bytes())
			return Entry{Config: conf, Path: path, Wrapped: true, Fault: fault}
		}
		if i := Wrappable(w, f); i >= 0 {
			conf, _ := config.Parse(w, f.Passed(i).Without("readiness").Bytes())
			conf.Plugin = config.Type(f.Entries[i])
			return Entry{Config: conf, Path: path}
		}
	}
	return Entry{Config: Default(w)}
}

// Default is a config that assumes no more than the usual network name.
func Default(w config.Wrapper) config.Config {
	conf, _ := config.Parse(w, jsonobj.Object{}.WithText("name", w.Network).Bytes())
	conf.GateOnly = true
	return conf
}
