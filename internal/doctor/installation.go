package doctor

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/cnidir"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/delegate"
	"github.com/hnsgate/hnsgate/internal/fspath"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
)

// safeTimeout leaves the real plugin 5 s of the 30 s for which kubelet bears a silent runtime.
const safeTimeout = 25 * time.Second

func (e Exam) installation(entry cnidir.Entry, look gate.Report) []Finding {
	paths, err := cnidir.List(e.Dirs.Conf)
	findings := []Finding{e.active(paths, err, entry)}
	if entry.Path == "" {
		return findings
	}
	file, err := cnidir.Load(entry.Path)
	if err != nil { // it has just changed
		return findings
	}
	if len(paths) > 0 {
		findings = append(findings, e.shadow(paths, entry))
	}
	findings = append(findings, e.wrapper(file), e.binaries(file, look))
	if entry.Wrapped {
		findings = append(findings, timeout(entry.Config))
	}
	if source, err := cnidir.Load(entry.Source); err == nil {
		findings = append(findings, e.follows(file, source))
	}
	return findings
}

// active judges the config that containerd loads.
func (e Exam) active(paths []string, err error, entry cnidir.Entry) Finding {
	f := Finding{Group: groupInstallation, Check: "config", Expected: "a config that containerd can load"}
	if err != nil {
		return f.fail(fspath.Describe(err), "run as administrator, or pass --conf-dir")
	}
	if len(paths) == 0 {
		return f.fail("there is no CNI config in "+e.Dirs.Conf, "start the distribution's CNI, or pass --conf-dir")
	}
	file, err := cnidir.Load(paths[0])
	switch {
	case err != nil:
		return f.fail("containerd cannot load "+fspath.Describe(err), "mend or delete it: containerd tries no other, so the node has no CNI")
	case file.SavedAs != "":
		return f.fail(fmt.Sprintf("containerd cannot load %s: it is saved as %s", file.Path, file.SavedAs), "save it as ASCII, or as UTF-8 without a byte order mark")
	case entry.Path == "":
		f.Expected = "a config for " + e.Wrapper.Plugins[0]
		return f.fail(cnidir.Foreign(e.Wrapper, file))
	case entry.Fault != nil:
		f.Expected = "a valid readiness block"
		return f.fail(fmt.Sprintf("%s: %v", entry.Path, entry.Fault), "mend it: until then every ADD fails")
	}
	return f.ok(file.Path)
}

func (e Exam) shadow(paths []string, entry cnidir.Entry) Finding {
	f := Finding{Group: groupInstallation, Check: "shadow", Expected: "no config sorts ahead of ours"}
	first, ours := paths[0], entry.Path
	if !entry.Wrapped { // ours may be further down
		if i := slices.IndexFunc(paths, func(path string) bool {
			file, _ := cnidir.Load(path)
			return slices.ContainsFunc(file.Entries, e.Wrapper.Owns)
		}); i >= 0 {
			ours = paths[i]
		}
	}
	if first != ours {
		return f.fail(fmt.Sprintf("%s sorts ahead of %s, which containerd therefore ignores", first, filepath.Base(ours)),
			"delete it if it is a leftover, such as a NAT config; otherwise run install again")
	}
	return f.ok(filepath.Base(ours) + " sorts first")
}

func (e Exam) wrapper(file config.File) Finding {
	f := Finding{Group: groupInstallation, Check: "wrapper", Expected: "the config names the wrapper, and it is in the bin folder"}
	i := slices.IndexFunc(file.Entries, e.Wrapper.Owns)
	if i < 0 {
		return f.warn("not installed, so pods do not wait", "run "+e.Wrapper.Name+" install")
	}
	path, err := delegate.Locate(file.Entries[i].Text("type"), []string{e.Dirs.Bin})
	switch {
	case err != nil:
		return f.fail(err.Error()+", so every pod fails", "run install again; install --watch restores it when an upgrade moves the bin folder")
	case strings.HasPrefix(filepath.Base(path), "calico"):
		return f.warn(path+" matches calico*.exe, which Calico's operator deletes at every start",
			"name the file and the config's type "+e.Wrapper.InstallAs)
	}
	return f.ok(path)
}

// binaries looks for all else that an ADD runs. The plugin check sees only the first.
func (e Exam) binaries(file config.File, look gate.Report) Finding {
	f := Finding{Group: groupInstallation, Check: "binaries", Expected: "every plugin that the config names is in the bin folder"}
	var names []string
	for _, entry := range append(slices.Clone(file.Entries), look.Config.Entry) {
		if !e.Wrapper.Owns(entry) {
			names = append(names, config.Type(entry))
		}
		names = append(names, config.Type(entry.Object("delegate")), config.Type(entry.Object("ipam")))
	}
	if !look.Config.GateOnly {
		names = append(names, look.Config.Plugin)
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	for _, name := range names {
		if _, err := delegate.Locate(name, []string{e.Dirs.Bin}); err != nil {
			return f.fail(err.Error(), "let the distribution install it, or pass --bin-dir")
		}
	}
	return f.ok(strings.Join(names, ", "))
}

func timeout(c config.Config) Finding {
	f := Finding{Group: groupInstallation, Check: "timeout", Expected: fmt.Sprintf("%s at most", safeTimeout)}
	seen := fmt.Sprintf("%s can stall containerd: a config reload waits for every ADD, and after 30s kubelet declares the runtime down", c.Timeout)
	switch {
	case c.Timeout > safeTimeout && c.Source == "":
		return f.fail(seen, "lower it; kubelet retries a pod that timed out within 2s")
	case c.Timeout > safeTimeout:
		return f.warn(seen, "lower it, although with source set a wait gives way to nearly every reload")
	case c.DelegateOnTimeout:
		return f.ok(fmt.Sprintf("%s, then the pod goes on regardless", c.Timeout))
	}
	return f.ok(c.Timeout.String())
}

// follows compares what containerd takes from our copy and not from the source.
func (e Exam) follows(ours, source config.File) Finding {
	f := Finding{Group: groupInstallation, Check: "follows", Expected: "the name, version and capabilities of the source"}
	capabilities := func(entry jsonobj.Object) (c map[string]bool) {
		_ = json.Unmarshal(entry.Get("capabilities"), &c) // absent is none
		return c
	}
	i, j := slices.IndexFunc(ours.Entries, e.Wrapper.Owns), cnidir.Wrappable(e.Wrapper, source)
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
		return f.warn(fmt.Sprintf("behind %s: %s", source.Path, strings.Join(differs, ", ")), "unless that is meant, run install again")
	}
	return f.ok("in step with " + filepath.Base(source.Path))
}
