package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/install"
	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/internal/netconf"
)

// safeTimeout leaves the real plugin 5 s of the 30 s for which kubelet bears a silent runtime.
const safeTimeout = 25 * time.Second

func (d Doctor) installation(ctx context.Context, entry check.Found, look *check.Look, installed Installed) []check.Result {
	paths, err := netconf.List(d.Runtime.Conf)
	results := []check.Result{
		named("folders", "the CNI config is in the folder that the runtime reads", d.folders()),
		named("config", "a config that containerd can load", d.active(paths, err, entry)),
	}
	if entry.File.Path == "" || len(paths) == 0 {
		return results
	}
	results = append(results,
		named("entry", "an entry that works under containerd", d.flaws(look)),
		named("shadow", "no config sorts ahead of ours", d.shadow(paths, entry)),
		named("max-conf-num", "containerd attaches a pod to one config", d.maxConfigs(entry)),
		named("wrapper", "the config names the wrapper, and it is in the bin folder", d.wrapper(ctx, entry.File, installed)),
		named("binaries", "every plugin that the config names is in the bin folder", d.binaries(entry.File, look)))
	if entry.Wrapped {
		results = append(results,
			named("timeout", safeTimeout.String()+" at most", timeout(entry.Config)),
			named("follows", "what install would write now", d.follows(entry)),
			named("writable", "the state and log folders can be written", d.writable(entry.LogFile())))
	}
	return results
}

func (d Doctor) writable(logFile string) check.Result {
	dirs := []string{d.Machine.StateDir()}
	if logFile != "" {
		dirs = append(dirs, filepath.Dir(logFile))
	}
	var obstacles []string
	for _, dir := range dirs {
		if err := files.WriteObstacle(dir); err != nil {
			obstacles = append(obstacles, fmt.Sprintf("%s cannot be written: %v", files.Abs(dir), err))
		}
	}
	if obstacles == nil {
		return check.Result{}
	}
	return check.Warn(check.Unreadable, strings.Join(obstacles, "; "), "pods still start, but waits go unlogged or the next boot's leftover unnoticed: make room, or mend the folder")
}

// active judges the config that containerd loads.
func (d Doctor) active(paths []string, err error, entry check.Found) check.Result {
	if err != nil {
		return check.Fail(check.Unreadable, files.Describe(err), "run as administrator, or pass --conf-dir")
	}
	if len(paths) == 0 {
		return check.Fail(check.Missing, "there is no CNI config in "+d.Runtime.Conf, "start the distribution's CNI, or pass --conf-dir")
	}
	file, err := netconf.Load(paths[0])
	switch {
	case err != nil:
		return check.Fail(check.Invalid, "containerd cannot load "+files.Describe(err), "mend or delete it: containerd tries no other, so the node has no CNI")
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

// follows asks the same plan that install and ADD do. A config written by hand may differ from its source at will.
func (d Doctor) follows(entry check.Found) check.Result {
	switch plan, err := install.PlanFollowing(d.Profile, d.Runtime.Conf); {
	case plan.Ours.Source == "" || plan.Ours.Path != entry.File.Path:
		return d.followsByHand(entry)
	case len(plan.Steps) > 0:
		return check.Warn(check.Mismatch, fmt.Sprintf("behind %s: the next pod will %s", cmp.Or(plan.Source.Path, "its source"), plan.Steps[0].Description), "run install again, which spares that pod a second try")
	case err != nil:
		return check.Warn(check.Invalid, err.Error(), "hnsgate's config stays as it is until then")
	default:
		return check.Hold("in step with " + filepath.Base(plan.Source.Path))
	}
}

// followsByHand compares what containerd takes from the wrapping config and not from its source.
func (d Doctor) followsByHand(entry check.Found) check.Result {
	source, err := netconf.Load(entry.Config.Source)
	i := d.Profile.WrappableIn(source)
	if err != nil || i < 0 {
		return check.Result{}
	}
	for _, key := range []string{"name", "cniVersion", "capabilities"} {
		if !jsonobj.Equal(entry.Config.Entry.Get(key), source.Passed(i).Get(key)) {
			return check.Warn(check.Mismatch, fmt.Sprintf("behind %s: they differ in %s", source.Path, key), "unless that is meant, edit "+entry.File.Path)
		}
	}
	return check.Hold("in step with " + filepath.Base(source.Path))
}
