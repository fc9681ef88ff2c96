package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

var errTooLarge = &refusal{"the wrapped config would be over 1 MiB", "reduce the source to under 1 MiB"}

// Installed is the config of an earlier installation. It is zero if there is none.
type Installed struct {
	netconf.File
	Index    int            // of the wrapped entry
	Settings jsonobj.Object // its readiness block
	Source   string         // empty if it was not install that wrote it
}

func (in *Installer) findOurs(own []string) Installed {
	for _, path := range own {
		f, _ := netconf.LoadFile(path)
		if i := in.Profile.WrapperIn(f); i >= 0 {
			ours := Installed{File: f, Index: i, Settings: f.Entries[i].Object("readiness")}
			if string(ours.Settings.Get("gateOnly")) != "true" {
				ours.Source = ours.Settings.Text("source")
			}
			return ours
		}
	}
	return Installed{}
}

// planSettings fills in the plan's readiness block and the content of its skip file.
func (in *Installer) planSettings(plan *Plan, index int) error {
	plugin := netconf.Type(plan.Source.Entries[index])
	if plugin == in.Profile.Plugins[0] && !strings.EqualFold(in.lastSettings.Text("plugin"), plugin) {
		plugin = ""
	}
	settings := set(in.lastSettings.WithText("source", plan.Source.Path).Without("gateOnly"), "plugin", plugin)
	if in.Options != nil {
		settings = in.Options.apply(settings)
		if err := checkSettings(in.Profile, settings); err != nil {
			return &refusal{fmt.Sprintf("an edit to hnsgate's config in %s is invalid (%v)", in.Runtime.Conf, err),
				"correct it, or run uninstall first"}
		}
		settings, plan.Skip = in.Options.withSkip(settings, plan.Skip)
	}
	plan.Settings = settings
	return nil
}

// render returns our conflist. That is the source's list, with one entry wrapped. The entry keeps
// a copy of the source's keys: the runtime reads capabilities from it, and DEL falls back on it.
func (in *Installer) render(source netconf.File, index int, settings jsonobj.Object, ours Installed) ([]byte, error) {
	wrapper := in.Profile.InstallAs
	if in.Options == nil && ours.Path != "" { // no binary is being put in place
		wrapper = ours.Entries[ours.Index].Text("type")
	}
	entry := source.Entries[index].WithText("type", wrapper).With("readiness", settings.Bytes())

	top, entries := source.Top, slices.Clone(source.Entries)
	if !source.IsList {
		top = set(jsonobj.Object{}.WithText("name", top.Text("name")), "cniVersion", top.Text("cniVersion"))
		entry = entry.Without("name", "cniVersion")
	}
	if len(entries) > 1 {
		entry = entry.With(netconf.ChainKey, netconf.ChainOf(source, index))
	}
	entries[index] = entry
	top = top.With("plugins", jsonobj.List(append(entries, ours.appended(source)...)))
	var out bytes.Buffer
	err := json.Indent(&out, top.Bytes(), "", "  ")
	if out.Len() >= netconf.MaxFileSize {
		err = errTooLarge
	}
	return append(out.Bytes(), '\n'), err
}

// appended returns the entries that another installer, such as Istio's, has added to ours.
func (ours Installed) appended(source netconf.File) (entries []jsonobj.Object) {
	if ours.Source == "" {
		return nil
	}
	var then netconf.Chain
	_ = json.Unmarshal(ours.Entries[ours.Index].Get(netconf.ChainKey), &then) // absent is none
	fromSource := then.After
	for _, e := range source.Entries {
		fromSource = append(fromSource, netconf.Type(e))
	}
	return slices.DeleteFunc(slices.Clone(ours.Entries[ours.Index+1:]), func(e jsonobj.Object) bool {
		return slices.Contains(fromSource, netconf.Type(e))
	})
}

// isUpToDate reports whether ours says what content does. The first release wrote no
// chain: install adds it, but it is no reason to make a pod start again.
func (in *Installer) isUpToDate(ours Installed, content []byte) bool {
	if jsonobj.Equal(ours.Data, content) {
		return true
	} else if in.Options != nil || ours.Entries[ours.Index].Get(netconf.ChainKey) != nil {
		return false
	}
	wanted, _ := jsonobj.Parse(content) // render has made it
	entries := wanted.Objects("plugins")
	for i := range entries {
		entries[i] = entries[i].Without(netconf.ChainKey)
	}
	return jsonobj.Equal(ours.Data, wanted.With("plugins", jsonobj.List(entries)).Bytes())
}
