// Package netconf reads CNI configs as containerd does, and hnsgate's own settings in them.
package netconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// Config is one plugin entry.
type Config struct {
	Settings
	Entry jsonobj.Object

	followed bool // Entry came from Source
}

// Parse reads an entry as a runtime passes it. plugin is the default real plugin. If only the
// readiness block is at fault, the Config returned with the error has its valid settings, so that DEL can go on.
func Parse(data []byte, plugin string) (Config, error) {
	entry, err := jsonobj.Parse(data)
	if err != nil {
		return Config{}, fmt.Errorf("the config is not valid: %w", err)
	}
	settings, err := parseSettings(entry.Get("readiness"), plugin)
	return Config{Settings: settings, Entry: entry}, err
}

// CNIVersion returns the version that the runtime speaks.
func (c Config) CNIVersion() string { return cmp.Or(c.Entry.Text("cniVersion"), "0.1.0") } // the spec's default

// IsComplete reports whether a missing key means the real plugin's default. A
// gate-only entry stands beside the real one and cannot see it.
func (c Config) IsComplete() bool { return !c.GateOnly || c.followed }

// IsBare reports whether a wrapped entry has nothing for the real plugin. It may have been meant as a gate.
func (c Config) IsBare() bool {
	rest := c.Entry.Without(slices.Concat(injected, Keys(), []string{"type", "readiness", "capabilities"})...)
	return len(rest) == 0 && !c.GateOnly && c.Source == ""
}

// ChainKey is install's own note in the entry that it wraps.
const ChainKey = "hnsgate/chain"

// ForPlugin returns the entry as the real plugin gets it.
func (c Config) ForPlugin() jsonobj.Object {
	return c.Entry.Without("readiness", ChainKey).WithText("type", c.Plugin)
}

// injected are the keys that a runtime adds to an entry. libcni has used both names for GC's list.
var injected = []string{
	"name", "cniVersion", "runtimeConfig", "prevResult", "args", "cni.dev/valid-attachments", "cni.dev/attachments",
}

// WithEntry returns c with its entry replaced by one of the file Source. Only what the runtime injected,
// and the settings, stay.
func (c Config) WithEntry(entry jsonobj.Object) Config {
	entry = entry.Without("name", "cniVersion")
	for _, key := range injected {
		if value := c.Entry.Get(key); value != nil {
			entry = entry.With(key, value)
		}
	}
	c.Entry, c.followed = entry, true
	return c
}

// Type returns the plugin that entry names. Windows allows any case, and .exe.
func Type(entry jsonobj.Object) string { return PluginName(entry.Text("type")) }

// PluginName is a plugin's file name in lower case and without .exe.
func PluginName(plugin string) string { return strings.TrimSuffix(strings.ToLower(plugin), ".exe") }

// SecretsIn returns the strings of a config that are under a key that says so, and the long single words under a key
// that does not say what they are. A value such as the log level is left alone: a message may need that word.
func SecretsIn(key string, value json.RawMessage) (secrets []string) {
	var items []json.RawMessage
	var s string
	if key == "runtimeConfig" || key == "prevResult" || key == ChainKey || jsonobj.Depth(value) > MaxDepth+2 {
		return nil
	} else if object, err := jsonobj.Parse(value); err == nil {
		if strings.EqualFold(key, "readiness") {
			object = object.Without(Keys()...)
		}
		for _, m := range object {
			secrets = append(secrets, SecretsIn(m.Key, m.Value)...)
		}
	} else if json.Unmarshal(value, &items) == nil {
		for _, item := range items {
			secrets = append(secrets, SecretsIn(key, item)...)
		}
	} else if json.Unmarshal(value, &s) == nil {
		isOpaque := len(s) >= 8 && !strings.ContainsAny(s, ` ./\:`) && !text.EndsInOneOf(key, "name", "type", "mode", "level")
		if isOpaque || len(s) >= 4 && text.IsSecretName(key) {
			return []string{s}
		}
	}
	return secrets
}

// The limits of a config file. Real ones are a few KiB, and 8 levels deep.
const (
	MaxFileSize = 1 << 20
	MaxDepth    = 32
)

var errTooDeep = fmt.Errorf("it is nested over %d levels deep", MaxDepth)

// OverLimit reports whether a file was refused for a limit that containerd does not have.
func OverLimit(err error) bool {
	return errors.Is(err, errTooDeep) || errors.Is(err, textfile.ErrTooLarge)
}

// File is a CNI config file, a list or a single entry.
type File struct {
	Path    string
	Top     jsonobj.Object
	Entries []jsonobj.Object
	IsList  bool
	Data    []byte // in UTF-8
	SavedAs string // its encoding, if that is not plain UTF-8
}

// LoadFile reads the config file at path. The error is an [fs.PathError].
func LoadFile(path string) (File, error) { return LoadFileWith(textfile.Open, path) }

// LoadFileWith is LoadFile with another way to open the file.
func LoadFileWith(open func(path string) (*os.File, error), path string) (File, error) {
	data, err := textfile.ReadWith(open, path, MaxFileSize)
	if err != nil {
		return File{Path: path}, err
	}
	f, err := parseFile(data)
	f.Path = path
	if err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

func parseFile(data []byte) (f File, err error) {
	data, f.SavedAs = textfile.Decode(data)
	f.Data = data
	f.Top, err = jsonobj.Parse(data)
	if err != nil {
		return f, err
	}
	list := f.Top.Get("plugins")
	f.IsList = list != nil
	// The limit is that of an entry, so that one which passes alone also passes in a list.
	if depth := jsonobj.Depth(data); depth > MaxDepth+2 || depth > MaxDepth && !f.IsList {
		return f, errTooDeep
	}
	if !f.IsList {
		f.Entries = []jsonobj.Object{f.Top}
		return f, nil
	}
	var items []json.RawMessage
	if json.Unmarshal(list, &items) != nil || len(items) == 0 {
		return f, errors.New(`"plugins" is not a list of one or more entries`)
	}
	for i, item := range items {
		entry, err := jsonobj.Parse(item)
		if err != nil {
			return f, fmt.Errorf("plugins[%d]: %w", i, err)
		}
		f.Entries = append(f.Entries, entry)
	}
	return f, nil
}

// Passed returns entry i as a runtime passes it, with the list's name and version.
func (f File) Passed(i int) jsonobj.Object {
	return f.Entries[i].WithText("name", f.Top.Text("name")).WithText("cniVersion", f.Top.Text("cniVersion"))
}

// Types returns the plugin that each entry names.
func (f File) Types() (types []string) {
	for _, e := range f.Entries {
		types = append(types, Type(e))
	}
	return types
}
