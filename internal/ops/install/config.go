package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Installed is a config of ours. It is zero if there is none.
type Installed struct {
	netconf.File
	// Index is that of the wrapped entry.
	Index     int
	Readiness jsonobj.Object
	// Source is the config that it follows. It is empty if it was not install that wrote this one.
	Source string

	// after has the types of the source's entries after the wrapped one, under [netconf.ChainKey]. Without it, an
	// entry that the source has dropped would look like one that another installer has appended to our file.
	after []string
}

func (ours Installed) isFromInstall() bool { return ours.Source != "" }

// findOurs returns the first of these files that names this program. It fails for a file that is there and cannot be
// read just now, since what that file has would be lost.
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

// installed returns the zero value for a file that does not name this program.
func (in *Installer) installed(f netconf.File) Installed {
	i := in.Profile.WrapperIn(f)
	if i < 0 {
		return Installed{}
	}
	readiness := f.Entries[i].Object("readiness")
	ours := Installed{File: f, Index: i, Readiness: readiness}
	// The key is absent if the wrapped entry is the source's last.
	_ = json.Unmarshal(f.Entries[i].Object(netconf.ChainKey).Get("after"), &ours.after)
	if string(readiness.Get("gateOnly")) != "true" {
		ours.Source = readiness.Text("source")
	}
	return ours
}

// configsIn returns the files in dir that have one of our names, and either name this program or cannot be read.
// It leaves out those of hnsgate's other binary. Outside the runtime's folder it also leaves out an ordinary user's,
// who may have made anew a folder that we once used.
func (in *Installer) configsIn(dir string) []string {
	var paths []string
	for _, name := range confdir.OwnNames {
		path := filepath.Join(dir, name)
		if !exists(path) {
			continue
		}
		if !files.SamePath(dir, in.Runtime.Conf) && !admin.OwnsFile(path) {
			continue
		}
		f, err := netconf.LoadFile(path)
		if err != nil || in.Profile.WrapperIn(f) >= 0 {
			paths = append(paths, path)
		}
	}
	return paths
}

// allConfigs returns our configs in every folder that may have one.
func (in *Installer) allConfigs() []string {
	var paths []string
	for _, dir := range in.ConfDirs() {
		paths = append(paths, in.configsIn(dir)...)
	}
	return paths
}

// isBroken reports whether an error is about a file's content. It is false for a file that is only locked for a moment.
func isBroken(err error) bool {
	if netconf.OverLimit(err) {
		return true
	}
	failure, ok := errors.AsType[*fs.PathError](err)
	return ok && failure.Op == "parse"
}

// readinessFor returns the readiness block for a config that wraps this plugin's entry in the source.
func (in *Installer) readinessFor(source, plugin string) jsonobj.Object {
	block := in.Settings.block().WithText("source", source)
	named := netconf.PluginName(block.Text("plugin"))
	if named == "" {
		named = in.Profile.Plugins[0]
	}
	// A name that the profile does not know was set by hand, for a plugin whose file is named differently.
	bothAreKnown := slices.Contains(in.Profile.Plugins, named) && slices.Contains(in.Profile.Plugins, plugin)
	if bothAreKnown && plugin != named {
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

// appended returns the entries that another installer, such as Istio's, has added to ours.
func (ours Installed) appended(source netconf.File) []jsonobj.Object {
	if !ours.isFromInstall() {
		return nil
	}
	fromSource := append(source.Types(), ours.after...)
	var entries []jsonobj.Object
	for _, entry := range ours.Entries[ours.Index+1:] {
		if !slices.Contains(fromSource, netconf.Type(entry)) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// config is a config of ours that is ready to be written.
type config struct {
	path      string
	list      Installed
	readiness jsonobj.Object
	content   []byte
}

// newConfig returns the config that has this list, with this readiness block in the wrapped entry.
func newConfig(path string, list Installed, readiness jsonobj.Object) (config, error) {
	if _, err := parseReadiness(readiness); err != nil {
		return config{}, refuse("the settings do not fit the source", err.Error())
	}
	wrapped := list.Entries[list.Index].With("readiness", readiness.Bytes()).Without(netconf.ChainKey)
	if len(list.after) > 0 {
		wrapped = wrapped.With(netconf.ChainKey, jsonobj.Object{}.WithTexts("after", list.after).Bytes())
	}
	var entries [][]byte
	for _, entry := range list.Entries {
		entries = append(entries, entry.Bytes())
	}
	entries[list.Index] = wrapped.Bytes()
	plugins := fmt.Appendf(nil, "[%s]", bytes.Join(entries, []byte(",")))

	var content bytes.Buffer
	if err := json.Indent(&content, list.Top.With("plugins", plugins).Bytes(), "", "  "); err != nil {
		return config{}, err
	}
	content.WriteByte('\n')
	if content.Len() > netconf.MaxFileSize {
		return config{}, refuse("the wrapped config would be over 1 MiB", "reduce the source to under 1 MiB")
	}
	return config{path: path, list: list, readiness: readiness, content: content.Bytes()}, nil
}

// EditToObserve says how a config that was wrapped by hand comes to hold no pod. It returns "" if that holds none.
func (in *Installer) EditToObserve(source netconf.File) string {
	entry := source.Entries[in.Profile.WrapperIn(source)]
	block := entry.Object("readiness")
	present, _ := parseReadiness(block) // The valid keys are read even if another is not, and doctor names that one.
	if present.DelegateOnTimeout && present.Timeout == 0 {
		return ""
	}
	block = block.WithText("timeout", "0s").WithText("onTimeout", "delegate")
	oneLine := strings.Join(strings.Fields(string(block.Bytes())), " ")
	return fmt.Sprintf(`in %s, give the entry of type %s this: "readiness": %s`, source.Path, entry.Text("type"), oneLine)
}
