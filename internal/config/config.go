// Package config reads a plugin entry of a CNI config: hnsgate's own settings
// under "readiness", and what the rest of the entry says the node must have.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/jsonobj"
)

// Wrapper is what tells flannel-win and calico-win apart.
type Wrapper struct {
	Name      string   // of the program
	InstallAs string   // its file name in the bin folder, without .exe
	Plugins   []string // the real plugins that install wraps; the first is the default
	Network   string   // the usual HNS network, for commands that find no config
	Needs     func(Config) Needs
}

// Config is one plugin entry.
type Config struct {
	Settings
	Wrapper Wrapper
	Entry   jsonobj.Object

	followed bool // Entry came from Source
}

// Parse reads an entry as a runtime passes it. If only its readiness block is at
// fault, the Config returned with the error holds what could be made of it, so
// that DEL can go on.
func Parse(w Wrapper, data []byte) (Config, error) {
	entry, err := jsonobj.Parse(data)
	if err != nil {
		return Config{}, fmt.Errorf("the config is not valid: %w", err)
	}
	settings, err := parseSettings(entry.Get("readiness"), w.Plugins[0])
	return Config{Settings: settings, Wrapper: w, Entry: entry}, err
}

// CNIVersion returns the version that the runtime speaks.
func (c Config) CNIVersion() string {
	if v := c.Entry.Text("cniVersion"); v != "" {
		return v
	}
	return "0.1.0" // by the CNI spec
}

// ForPlugin returns the entry as the real plugin gets it.
func (c Config) ForPlugin() jsonobj.Object {
	return c.Entry.Without("readiness").WithText("type", c.Plugin)
}

// injected are the keys that a runtime adds to an entry. libcni has used both
// names for GC's list.
var injected = []string{"name", "cniVersion", "runtimeConfig", "prevResult", "args", "cni.dev/valid-attachments", "cni.dev/attachments"}

// Follow returns c with its entry replaced by the matching one of the file
// Source. Only what the runtime injected, and the settings, stay.
func (c Config) Follow(source File) (Config, error) {
	i := slices.IndexFunc(source.Entries, func(e jsonobj.Object) bool { return Type(e) == bare(c.Plugin) })
	if i < 0 { // it may have been wrapped by hand
		i = slices.IndexFunc(source.Entries, c.Wrapper.Owns)
	}
	if i < 0 {
		var types []string
		for _, e := range source.Entries {
			types = append(types, e.Text("type"))
		}
		return c, fmt.Errorf("it has no entry of type %s, only %.40q", c.Plugin, types)
	}
	entry := source.Entries[i].Without("name", "cniVersion")
	for _, key := range injected {
		if value := c.Entry.Get(key); value != nil {
			entry = entry.With(key, value)
		}
	}
	c.Entry, c.followed = entry, true
	return c, nil
}

// Owns reports whether entry names this program.
func (w Wrapper) Owns(entry jsonobj.Object) bool {
	return Type(entry) == w.Name || Type(entry) == w.InstallAs
}

// Type returns the plugin that entry names. Windows allows any case, and .exe.
func Type(entry jsonobj.Object) string { return bare(entry.Text("type")) }

func bare(plugin string) string { return strings.TrimSuffix(strings.ToLower(plugin), ".exe") }
