package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

// safeTimeout leaves the real plugin 5 s of the 30 s for which kubelet bears a silent runtime.
const safeTimeout = 25 * time.Second

func (d Doctor) installation(entry check.Found, look *check.Look) []check.Result {
	paths, err := netconf.List(d.Dirs.Conf)
	results := []check.Result{named("config", "a config that containerd can load", d.active(paths, err, entry))}
	if entry.File.Path == "" || len(paths) == 0 {
		return results
	}
	results = append(results,
		named("shadow", "no config sorts ahead of ours", d.shadow(paths, entry)),
		named("wrapper", "the config names the wrapper, and it is in the bin folder", d.wrapper(entry.File)),
		named("binaries", "every plugin that the config names is in the bin folder", d.binaries(entry.File, look)))
	if entry.Wrapped {
		results = append(results, named("timeout", safeTimeout.String()+" at most", timeout(entry.Config)))
	}
	if source, err := netconf.Load(entry.Config.Source); err == nil {
		results = append(results, named("follows", "the name, version and capabilities of the source", d.follows(entry.File, source)))
	}
	return results
}

// active judges the config that containerd loads.
func (d Doctor) active(paths []string, err error, entry check.Found) check.Result {
	if err != nil {
		return check.Fail(check.Unreadable, host.Describe(err), "run as administrator, or pass --conf-dir")
	}
	if len(paths) == 0 {
		return check.Fail(check.Missing, "there is no CNI config in "+d.Dirs.Conf, "start the distribution's CNI, or pass --conf-dir")
	}
	file, err := netconf.Load(paths[0])
	switch {
	case err != nil:
		return check.Fail(check.Invalid, "containerd cannot load "+host.Describe(err), "mend or delete it: containerd tries no other, so the node has no CNI")
	case file.SavedAs != "":
		return check.Fail(check.Invalid, fmt.Sprintf("containerd cannot load %s: it is saved as %s", file.Path, file.SavedAs), "save it as ASCII, or as UTF-8 without a byte order mark")
	case entry.File.Path == "":
		reason, remedy := d.Profile.WhyNotWrappable(file)
		return check.Fail(check.Mismatch, reason, remedy).Expecting("a config for %s", d.Profile.Plugins[0])
	case entry.Fault != nil:
		return check.Fail(check.Invalid, fmt.Sprintf("%s: %v", entry.File.Path, entry.Fault), "mend it: until then every ADD fails").Expecting("a valid readiness block")
	}
	return check.Hold(file.Path)
}

func (d Doctor) shadow(paths []string, entry check.Found) check.Result {
	first, ours := paths[0], entry.File.Path
	if !entry.Wrapped { // ours may be further down
		if i := slices.IndexFunc(paths, func(path string) bool {
			file, _ := netconf.Load(path)
			return d.Profile.WrapperIn(file) >= 0
		}); i >= 0 {
			ours = paths[i]
		}
	}
	if first != ours {
		return check.Fail(check.Mismatch, fmt.Sprintf("%s sorts ahead of %s, which containerd therefore ignores", first, filepath.Base(ours)),
			"delete it if it is a leftover, such as a NAT config; otherwise run install again")
	}
	return check.Hold(filepath.Base(ours) + " sorts first")
}

func (d Doctor) wrapper(file netconf.File) check.Result {
	i := d.Profile.WrapperIn(file)
	if i < 0 {
		return check.Warn(check.Missing, "not installed, so pods do not wait", "run "+d.Profile.Name+" install")
	}
	path, err := host.LocatePlugin(file.Entries[i].Text("type"), []string{d.Dirs.Bin})
	switch {
	case err != nil:
		return check.Fail(check.Missing, err.Error()+", so every pod fails", "run install again; install --watch restores it when an upgrade moves the bin folder")
	case strings.HasPrefix(filepath.Base(path), "calico"):
		return check.Warn(check.Risky, path+" matches calico*.exe, which Calico's operator deletes at every start",
			"name the file and the config's type "+d.Profile.InstallAs)
	}
	return check.Hold(path)
}

// binaries looks for all else that an ADD runs. The plugin check sees only the first.
func (d Doctor) binaries(file netconf.File, look *check.Look) check.Result {
	names := append([]string{look.Needs.Plugin}, look.Needs.Delegates...)
	for _, entry := range file.Entries {
		if !d.Profile.IsWrapper(entry) {
			names = append(names, netconf.Type(entry))
		}
		if d.Profile.WrappableIn(netconf.File{Entries: []jsonobj.Object{entry}}) >= 0 { // it stands beside a gate-only entry
			beside := netconf.Config{Settings: netconf.Settings{Plugin: netconf.Type(entry)}, Entry: entry}
			names = append(names, d.Profile.Needs(beside).Delegates...)
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	for _, name := range names {
		if _, err := host.LocatePlugin(name, []string{d.Dirs.Bin}); err != nil {
			return check.Fail(check.Missing, err.Error(), "let the distribution install it, or pass --bin-dir")
		}
	}
	return check.Hold(strings.Join(names, ", "))
}

func timeout(c netconf.Config) check.Result {
	seen := fmt.Sprintf("%s can stall containerd: a config reload waits for every ADD, and after 30s kubelet declares the runtime down", c.Timeout)
	switch {
	case c.Timeout > safeTimeout && c.Source == "":
		return check.Fail(check.Risky, seen, "lower it; kubelet retries a pod that timed out within 2s")
	case c.Timeout > safeTimeout:
		return check.Warn(check.Risky, seen, "lower it, although with source set a wait gives way to nearly every reload")
	case c.DelegateOnTimeout:
		return check.Hold(fmt.Sprintf("%s, then the pod goes on regardless", c.Timeout))
	}
	return check.Hold(c.Timeout.String())
}

// follows compares what containerd takes from our copy and not from the source.
func (d Doctor) follows(ours, source netconf.File) check.Result {
	capabilities := func(entry jsonobj.Object) (c map[string]bool) {
		_ = json.Unmarshal(entry.Get("capabilities"), &c) // absent is none
		return c
	}
	i, j := d.Profile.WrapperIn(ours), d.Profile.WrappableIn(source)
	var differs []string
	for _, key := range []string{"name", "cniVersion"} {
		if a, b := ours.Top.Text(key), source.Top.Text(key); a != b {
			differs = append(differs, fmt.Sprintf("%s is %q here and %q there", key, a, b))
		}
	}
	if i >= 0 && j >= 0 && !maps.Equal(capabilities(ours.Entries[i]), capabilities(source.Entries[j])) {
		differs = append(differs, "the capabilities differ")
	}
	if len(differs) > 0 {
		return check.Warn(check.Risky, fmt.Sprintf("behind %s: %s", source.Path, strings.Join(differs, ", ")), "unless that is meant, run install again")
	}
	return check.Hold("in step with " + filepath.Base(source.Path))
}
