// Package netconf reads CNI configs as containerd does, and hnsgate's own settings in them.
package netconf

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Config is one plugin entry, with the settings of its readiness block.
type Config struct {
	Settings
	Entry jsonobj.Object

	isFromSource bool
}

// Parse reads an entry as a runtime passes it. plugin is the default real plugin. If only the readiness block
// is at fault, Parse returns the error together with a Config that has the valid settings, so that DEL can go on.
func Parse(data []byte, plugin string) (Config, error) {
	entry, err := jsonobj.Parse(data)
	if err != nil {
		return Config{}, fmt.Errorf("the config is not valid: %w", err)
	}
	settings, err := parseSettings(entry.Get("readiness"), plugin)
	return Config{Settings: settings, Entry: entry}, err
}

// CNIVersion returns the version that the runtime speaks. The spec's default is 0.1.0.
func (c Config) CNIVersion() string { return cmp.Or(c.Entry.Text("cniVersion"), "0.1.0") }

// IsComplete reports whether a missing key means the real plugin's default. A
// gate-only entry stands beside the real one and cannot see it.
func (c Config) IsComplete() bool { return !c.GateOnly || c.isFromSource }

// IsBare reports whether a wrapped entry has nothing for the real plugin. It may have been meant as a gate.
func (c Config) IsBare() bool {
	if c.GateOnly || c.Source != "" {
		return false
	}
	rest := c.Entry.Without("type", "readiness", "capabilities").Without(injected...).Without(Keys()...)
	return len(rest) == 0
}

// ChainKey is the key under which install keeps its own note in the entry that it wraps.
const ChainKey = "hnsgate/chain"

// ForPlugin returns the entry as the real plugin gets it.
func (c Config) ForPlugin() jsonobj.Object {
	return c.Entry.Without("readiness", ChainKey).WithText("type", c.Plugin)
}

// injected are the keys that a runtime adds to an entry. libcni has used both names for GC's list.
var injected = []string{
	"name", "cniVersion", "runtimeConfig", "prevResult", "args", "cni.dev/valid-attachments", "cni.dev/attachments",
}

// WithEntry returns c with its entry replaced by one from the source. It keeps only the settings
// and the keys that the runtime injected.
func (c Config) WithEntry(entry jsonobj.Object) Config {
	entry = entry.Without("name", "cniVersion")
	for _, key := range injected {
		if value := c.Entry.Get(key); value != nil {
			entry = entry.With(key, value)
		}
	}
	c.Entry = entry
	c.isFromSource = true
	return c
}

// Type returns the [PluginName] of the plugin that entry names.
func Type(entry jsonobj.Object) string { return PluginName(entry.Text("type")) }

// PluginName returns a plugin's file name in lower case and without .exe, since Windows accepts any of those spellings.
func PluginName(plugin string) string { return strings.TrimSuffix(strings.ToLower(plugin), ".exe") }
