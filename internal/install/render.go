package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Options are the settings that install's flags govern. Empty means the default.
type Options struct {
	Observe                    bool
	Timeout, NodeIP, Interface string
}

// Check returns the error that a plugin call would give for these settings.
func (o Options) Check(w profile.Profile) error {
	_, err := check.Parse(nil, w, jsonobj.Object{}.With("readiness", o.apply(nil).Bytes()).Bytes(), nil)
	return err
}

// apply sets or clears the keys that have flags, and keeps any others.
func (o Options) apply(readiness jsonobj.Object) jsonobj.Object {
	onTimeout := ""
	if o.Observe {
		o.Timeout, onTimeout = cmp.Or(o.Timeout, "0s"), "delegate"
	}
	for _, setting := range [][2]string{{"timeout", o.Timeout}, {"onTimeout", onTimeout}, {"nodeIP", o.NodeIP}, {"interface", o.Interface}} {
		readiness = set(readiness, setting[0], setting[1])
	}
	return readiness
}

func set(o jsonobj.Object, key, value string) jsonobj.Object {
	if value == "" {
		return o.Without(key)
	}
	return o.WithText(key, value)
}

// render returns our conflist and its readiness block. The list is the source's,
// with one entry wrapped. That entry keeps a copy of the source's keys: the
// runtime reads capabilities from it, and DEL falls back on it.
func (in *Installer) render(source netconf.File, index int, own []string) (content, settings []byte, err error) {
	entry := source.Entries[index]
	plugin := netconf.Type(entry)
	if plugin == in.Profile.Plugins[0] {
		plugin = ""
	}
	readiness := in.settingsIn(own).WithText("source", source.Path).Without("gateOnly")
	var block bytes.Buffer
	if err := json.Compact(&block, in.Options.apply(set(readiness, "plugin", plugin)).Bytes()); err != nil {
		return nil, nil, err
	}
	settings = block.Bytes()
	entry = entry.WithText("type", in.Profile.InstallAs).With("readiness", settings)
	if _, err := check.Parse(nil, in.Profile, entry.Bytes(), nil); err != nil {
		return nil, nil, &refusal{fmt.Sprintf("an edit to hnsgate's config in %s is invalid (%v)", in.Dirs.Conf, err), "mend it, or run uninstall first"}
	}

	top, entries := source.Top, slices.Clone(source.Entries)
	if !source.IsList {
		top = set(jsonobj.Object{}.WithText("name", top.Text("name")), "cniVersion", top.Text("cniVersion"))
		entry = entry.Without("name", "cniVersion")
	}
	entries[index] = entry
	var out bytes.Buffer
	err = json.Indent(&out, top.With("plugins", jsonobj.List(entries)).Bytes(), "", "  ")
	return append(out.Bytes(), '\n'), settings, err
}

// settingsIn returns the readiness block of an earlier installation, so that
// keys that were added by hand survive.
func (in *Installer) settingsIn(own []string) jsonobj.Object {
	for _, path := range own {
		f, _ := netconf.LoadFile(path)
		if i := in.Profile.WrapperIn(f); i >= 0 {
			return f.Entries[i].Object("readiness")
		}
	}
	return nil
}
