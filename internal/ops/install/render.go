package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

var errTooLarge = &refusal{"the wrapped config would be over 1 MiB", "reduce the source to under 1 MiB"}

// note is what the wrapped entry has under [netconf.ChainKey].
type note struct {
	// After has the types of the source's entries after the wrapped one. Without it, an entry that the
	// source has dropped would look like one that another installer has appended to our file.
	After            []string        `json:"after,omitempty"`
	EnforcingTimeout json.RawMessage `json:"enforcingTimeout,omitempty"`
}

// Installed is a config of ours. It is zero if there is none.
type Installed struct {
	netconf.File
	Index    int // of the wrapped entry
	Settings Settings
	Source   string // empty if it was not install that wrote it

	after []string // see [note]
}

// findOurs fails for a file that is there and cannot be read just now, since its settings would be lost.
func (in *Installer) findOurs(paths ...string) (Installed, error) {
	for _, path := range paths {
		f, err := netconf.LoadFile(path)
		if err != nil && !isBroken(err) && exists(path) {
			return Installed{}, err
		}
		if ours := in.installed(f); ours.Path != "" {
			return ours, nil
		}
	}
	return Installed{}, nil
}

// installed is zero for a file that does not name this program.
func (in *Installer) installed(f netconf.File) Installed {
	i := in.Profile.WrapperIn(f)
	if i < 0 {
		return Installed{}
	}
	var n note
	_ = json.Unmarshal(f.Entries[i].Get(netconf.ChainKey), &n) // it may be absent
	readiness := f.Entries[i].Object("readiness")
	ours := Installed{File: f, Index: i, Settings: Settings{readiness, n.EnforcingTimeout}, after: n.After}
	if string(readiness.Get("gateOnly")) != "true" {
		ours.Source = readiness.Text("source")
	}
	return ours
}

// isBroken is false for a file that is only locked for a moment.
func isBroken(err error) bool {
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && failure.Op == "parse" || netconf.OverLimit(err)
}

// following returns the settings for a config that wraps this entry of the source.
func (in *Installer) following(s Settings, source netconf.File, index int) Settings {
	s.Readiness = s.Readiness.WithText("source", source.Path).Without("gateOnly")
	plugin, named := netconf.Type(source.Entries[index]), netconf.PluginName(s.Readiness.Text("plugin"))
	// Any other name was set by hand, for a plugin whose file is named differently.
	isOutdated := named == "" || slices.Contains(in.Profile.Plugins, named)
	if isOutdated && plugin != cmp.Or(named, in.Profile.Plugins[0]) {
		s.Readiness = s.Readiness.WithText("plugin", plugin)
	}
	return s
}

// render returns our conflist. That is the source's list, with one entry wrapped. The entry keeps
// a copy of the source's keys: the runtime reads capabilities from it, and DEL falls back on it.
func (in *Installer) render(source netconf.File, index int, s Settings, previous Installed) ([]byte, error) {
	ours := Installed{File: source, Index: index, after: source.Types()[index+1:]}
	ours.Entries = append(slices.Clone(source.Entries), previous.appended(source)...)
	ours.Entries[index] = source.Entries[index].WithText("type", in.Profile.InstallAs)
	if !source.IsList {
		ours.Top = jsonobj.Object{}.WithText("name", source.Top.Text("name"))
		ours.Top = set(ours.Top, "cniVersion", source.Top.Text("cniVersion"))
		ours.Entries[index] = ours.Entries[index].Without("name", "cniVersion")
	}
	return ours.with(s)
}

// with returns the content of the file, with these settings.
func (ours Installed) with(s Settings) ([]byte, error) {
	entries := slices.Clone(ours.Entries)
	entry := entries[ours.Index].With("readiness", s.Readiness.Bytes()).Without(netconf.ChainKey)
	if n, _ := json.Marshal(note{ours.after, s.enforcingTimeout}); string(n) != "{}" {
		entry = entry.With(netconf.ChainKey, n)
	}
	entries[ours.Index] = entry
	var out bytes.Buffer
	err := json.Indent(&out, ours.Top.With("plugins", jsonobj.List(entries)).Bytes(), "", "  ")
	if out.Len() >= netconf.MaxFileSize {
		err = errTooLarge
	}
	return append(out.Bytes(), '\n'), err
}

// appended returns the entries that another installer, such as Istio's, has added to ours.
func (ours Installed) appended(source netconf.File) []jsonobj.Object {
	if ours.Source == "" {
		return nil
	}
	fromSource := append(source.Types(), ours.after...)
	return slices.DeleteFunc(slices.Clone(ours.Entries[ours.Index+1:]), func(e jsonobj.Object) bool {
		return slices.Contains(fromSource, netconf.Type(e))
	})
}
