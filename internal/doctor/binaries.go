package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/process"
)

func (d Doctor) wrapper(ctx context.Context, file netconf.File, installed Installed) check.Result {
	i := d.Profile.WrapperIn(file)
	if i < 0 {
		return check.Warn(check.Missing, "not installed, so pods do not wait", "run "+d.Profile.Name+" install")
	}
	path, err := files.LocatePlugin(file.Entries[i].Text("type"), []string{d.Runtime.Bin})
	if err != nil {
		return check.Fail(check.Missing, err.Error()+", so every pod fails", "run install again; install --service restores it when an upgrade moves the bin folder")
	}
	if err := d.Machine.CanStart(ctx, path); err != nil {
		return check.Fail(check.Invalid, "it cannot be started, so every pod fails: "+files.Describe(err), "run install again")
	}
	if strings.HasPrefix(filepath.Base(path), "calico") {
		return check.Warn(check.Risky, path+" matches calico*.exe, which Calico's operator deletes at every start",
			"name the file and the config's type "+d.Profile.InstallAs)
	}
	return check.Hold(fmt.Sprintf("%s, version %s, mode %s", path, cmp.Or(installed.Version, "unknown"), installed.Mode))
}

// installedVersion asks the wrapper that the runtime would run, which need not be this one.
func (d Doctor) installedVersion(ctx context.Context, found check.Found) string {
	if !found.Wrapped {
		return ""
	}
	path, err := files.LocatePlugin(found.Config.Entry.Text("type"), found.BinDirs)
	if err != nil {
		return ""
	}
	out, _ := process.Run(ctx, d.Machine, patience, process.Command{Path: path, Args: []string{"version"}, Env: []string{"CNI_COMMAND="}})
	if words := strings.Fields(string(out.Stdout)); len(words) == 3 && words[0] == d.Profile.Name {
		return words[1]
	}
	return ""
}

// pluginNames returns all that an ADD runs, but for the wrapper.
func (d Doctor) pluginNames(file netconf.File, look *check.Look) []string {
	names := append([]string{netconf.PluginName(look.Needs.Plugin)}, look.Needs.Delegates...)
	for _, entry := range file.Entries {
		name := netconf.Type(entry)
		if !d.Profile.IsWrapper(entry) {
			names = append(names, name, netconf.Type(entry.Object("ipam")))
		}
		if slices.Contains(d.Profile.Plugins, name) { // it may stand beside a gate-only entry
			names = append(names, d.Profile.Needs(netconf.Config{Settings: netconf.Settings{Plugin: name}, Entry: entry}).Delegates...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// binaries looks for them all. The plugin check sees only the first.
func (d Doctor) binaries(file netconf.File, look *check.Look) check.Result {
	names := d.pluginNames(file, look)
	for _, name := range names {
		path, err := files.LocatePlugin(name, []string{d.Runtime.Bin})
		if err != nil {
			return check.Fail(check.Missing, err.Error(), "let the distribution install it, or pass --bin-dir")
		}
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			return check.Fail(check.Invalid, path+" is empty", "install it again")
		}
	}
	return check.Hold(strings.Join(names, ", "))
}
