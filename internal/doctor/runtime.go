package doctor

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// folders says where the folders came from, and whether the config is in the right one.
func (d Doctor) folders() check.Result {
	switch r := d.Runtime; {
	case r.Fault != nil:
		return check.Warn(check.Invalid, "the runtime's config cannot be read, so the folders may be wrong: "+files.Describe(r.Fault), "mend it, or pass --conf-dir and --bin-dir")
	case len(r.Rivals) > 0:
		return check.Warn(check.Mismatch, "there are CNI configs in "+containerd.ListRuntimes(append([]containerd.Runtime{r}, r.Rivals...))+
			", and no running or registered runtime shows which is in use; this report is of the first", "pass --conf-dir, or delete the remains of the other")
	case len(r.Others) > 0 && !r.HasConfig():
		return check.Fail(check.Mismatch, fmt.Sprintf("the runtime reads %s (%s), which has no config, but there is one in %s", r.Conf, r.From, containerd.ListRuntimes(r.Others)),
			"correct conf_dir and bin_dir in the runtime's config, or move the CNI config; if that one is left from another set-up, start the CNI")
	default:
		return check.Hold("from " + r.From)
	}
}

func (d Doctor) maxConfigs(entry check.Found) check.Result {
	if !d.Runtime.AttachesTwice() {
		return check.Result{}
	}
	seen := fmt.Sprintf("containerd has max_conf_num = %d", d.Runtime.MaxConfigs)
	paths, _ := netconf.List(d.Runtime.Conf) // the config check reports an error
	i := slices.IndexFunc(paths, func(path string) bool { return files.SamePath(path, entry.Config.Source) })
	switch {
	case i >= 0 && (d.Runtime.MaxConfigs < 1 || i < d.Runtime.MaxConfigs):
		return check.Fail(check.Mismatch, fmt.Sprintf("%s, so it attaches every pod to both %s and its source", seen, filepath.Base(entry.File.Path)), "set max_conf_num = 1, or run uninstall")
	case !entry.Wrapped:
		return check.Warn(check.Risky, seen+", so install would make it attach every pod twice, and refuses", "set max_conf_num = 1, or wrap the config by hand")
	}
	return check.Result{}
}

func (d Doctor) flaws(look *check.Look) check.Result {
	if flaws := profile.Flaws(look.Config, look.Needs); len(flaws) > 0 && d.Machine.HasHNS() && !d.Runtime.IsDocker {
		return check.Warn(check.Risky, flaws[0].Seen, flaws[0].Remedy)
	}
	return check.Result{}
}
