package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

var errTooLarge = &refusal{"the wrapped config would be over 1 MiB", "reduce the source to under 1 MiB"}

// Installed is a config of ours. It is zero if there is none.
type Installed struct {
	netconf.File
	Index     int // of the wrapped entry
	Readiness jsonobj.Object
	Source    string // empty if it was not install that wrote it

	// after has the types of the source's entries after the wrapped one, under [netconf.ChainKey]. Without it, an
	// entry that the source has dropped would look like one that another installer has appended to our file.
	after []string
}

// findOurs fails for a file that is there and cannot be read just now, since what it has would be lost.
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
	readiness := f.Entries[i].Object("readiness")
	ours := Installed{File: f, Index: i, Readiness: readiness}
	_ = json.Unmarshal(f.Entries[i].Object(netconf.ChainKey).Get("after"), &ours.after) // it may be absent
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

// following returns the readiness block for a config that wraps this plugin's entry in the source.
func (in *Installer) following(source, plugin string) jsonobj.Object {
	block := in.Settings.block().WithText("source", source)
	named := netconf.PluginName(block.Text("plugin"))
	// Any other name was set by hand, for a plugin whose file is named differently.
	isOutdated := named == "" || slices.Contains(in.Profile.Plugins, named)
	if isOutdated && slices.Contains(in.Profile.Plugins, plugin) && plugin != cmp.Or(named, in.Profile.Plugins[0]) {
		return block.WithText("plugin", plugin)
	}
	return block
}

// wrapped returns our conflist. That is the source's list, with one entry wrapped. The entry keeps
// a copy of the source's keys: the runtime reads capabilities from it, and DEL falls back on it.
func (in *Installer) wrapped(source netconf.File, index int, previous Installed) Installed {
	ours := Installed{File: source, Index: index, after: source.Types()[index+1:]}
	ours.Entries = append(slices.Clone(source.Entries), previous.appended(source)...)
	ours.Entries[index] = source.Entries[index].WithText("type", in.Profile.InstallAs)
	if !source.IsList {
		ours.Top = jsonobj.Object{}.WithText("name", source.Top.Text("name"))
		ours.Top = set(ours.Top, "cniVersion", source.Top.Text("cniVersion"))
		ours.Entries[index] = ours.Entries[index].Without("name", "cniVersion")
	}
	return ours
}

// with returns the content of the file, with this readiness block.
func (ours Installed) with(block jsonobj.Object) ([]byte, error) {
	if _, err := parseReadiness(block); err != nil {
		return nil, &refusal{"the settings do not fit the source", err.Error()}
	}
	entry := ours.Entries[ours.Index].With("readiness", block.Bytes()).Without(netconf.ChainKey)
	if len(ours.after) > 0 {
		entry = entry.With(netconf.ChainKey, jsonobj.Object{}.WithTexts("after", ours.after).Bytes())
	}
	var items [][]byte
	for _, e := range slices.Replace(slices.Clone(ours.Entries), ours.Index, ours.Index+1, entry) {
		items = append(items, e.Bytes())
	}
	list := fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
	var out bytes.Buffer
	err := json.Indent(&out, ours.Top.With("plugins", list).Bytes(), "", "  ")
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
