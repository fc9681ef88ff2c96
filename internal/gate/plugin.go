package gate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func (r *reader) plugin(ctx context.Context) {
	name, dirs := r.Needs.Plugin, r.Needs.BinDirs
	if name != "" {
		path, err := answer.Within(ctx, r.limits.ForRead(), func() (string, error) { return FindPlugin(name, dirs) })
		r.Plugin = File{cmp.Or(path, "the bin folder"), files.FaultOf(err)}
	}
}

func pluginIsThere(r Reading) hnsready.Verdict {
	switch {
	case r.StartFault != nil:
		return Expecting(hnsready.Fail(hnsready.Invalid, "the real plugin cannot be started: "+r.StartFault.Text,
			"if it is not just being replaced, install it again"), "the real plugin starts")
	case r.Plugin.Fault.Has(answer.Self):
		return r.Plugin.verdict(hnsready.Missing, "put the real plugin back, and keep the wrapper under a name of its own")
	}
	return r.Plugin.verdict(hnsready.Missing,
		"the distribution's installer puts it there: see that it has run, or correct readiness.plugin")
}

// errSelf means that the real plugin's file is this program, which would call itself for ever.
var errSelf = &answer.Fault{Kind: answer.Self, Text: "is this program itself, not the real plugin"}

// FindPlugin is LocatePlugin for the real plugin.
func FindPlugin(name string, dirs []string) (string, error) {
	path, err := LocatePlugin(name, dirs)
	if err == nil && isSelf(path) {
		return "", fmt.Errorf("%s %w", path, errSelf)
	}
	return path, err
}

// LocatePlugin returns the file that a runtime would run for the plugin name.
func LocatePlugin(name string, dirs []string) (string, error) {
	path, err := invoke.FindInPath(name, dirs)
	if err != nil {
		exe := invoke.ExecutableFileExtensions[0]
		return "", fmt.Errorf("there is no %s%s in %s", strings.TrimSuffix(name, exe), exe, strings.Join(dirs, " or "))
	}
	return files.Abs(path), nil
}

// isSelf knows links and copies. It reads only a file of exactly this program's size.
func isSelf(path string) bool {
	self, _ := os.Executable() // an error shows in the next line
	own, errOwn := os.Stat(self)
	other, errOther := os.Stat(path)
	if errOwn != nil || errOther != nil || own.Size() != other.Size() {
		return false
	}
	a, errA := os.ReadFile(self)
	b, errB := os.ReadFile(path)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// NotStarted is the verdict after this error from starting the real plugin.
func NotStarted(err error) hnsready.Verdict {
	return Named(pluginIsThere(Reading{StartFault: files.FaultOf(err)}), CheckPlugin, "")
}

// Confirm asks whether the network that passed is still there. Calico's plugin
// exits with 0 even if it was deleted meanwhile. Only a clear no fails.
func (l Look) Confirm(ctx context.Context, m Machine, podEndpoint string) hnsready.Verdict {
	network := l.Reading.PodNetwork()
	if !l.Ready() || network.ID == "" || l.Reading.Needs.Skips(CheckConfirm) {
		return hnsready.Verdict{}
	}
	v := firstSubnetFileCame(ctx, m.Clock(), l.Reading)
	if !v.Failed() {
		v = stillThere(ctx, m, network, podEndpoint)
	}
	return Named(v, CheckConfirm, "")
}

// stillThere also lets a network be replaced under a pod that is on the new one. Calico's plugin does that itself.
func stillThere(ctx context.Context, m Machine, passed hnsready.Network, podEndpoint string) hnsready.Verdict {
	const remedy = "the pod would have had no network, so it is started again"
	title := "HNS network " + passed.Name
	networks, err := m.Networks(ctx, passed.Name)
	if err != nil || slices.ContainsFunc(networks, func(n hnsready.Network) bool { return n.ID == passed.ID }) {
		return hnsready.Verdict{}
	}
	i := slices.IndexFunc(networks, func(n hnsready.Network) bool { return n.Name == passed.Name })
	if i < 0 {
		return hnsready.Fail(hnsready.Missing, title+" was deleted while the real plugin ran", remedy)
	}
	endpoints, err := m.EndpointsOn(ctx, networks[i].ID, podEndpoint)
	if err != nil || slices.ContainsFunc(endpoints, func(e hns.Endpoint) bool { return e.NetworkID == networks[i].ID }) {
		return hnsready.Verdict{}
	}
	return hnsready.Fail(hnsready.Mismatch, title+" was replaced while the real plugin ran", remedy)
}

// firstSubnetFileCame fails if the look passed on a subnet.env from before this boot, which
// flanneld has since rewritten in place. Later rewrites do not count: a flanneld that
// restarts in a loop would otherwise keep every pod from starting.
func firstSubnetFileCame(ctx context.Context, clock volatile.Clock, r Reading) hnsready.Verdict {
	if r.EnvWritten.IsZero() || !clock.BeforeBoot(r.EnvWritten) {
		return hnsready.Verdict{}
	}
	info, err := answer.Bounded(ctx, func() (fs.FileInfo, error) { return os.Stat(r.SubnetFile.Path) })
	if err != nil || !clock.InThisBoot(info.ModTime()) {
		return hnsready.Verdict{}
	}
	return hnsready.Fail(hnsready.Mismatch, r.SubnetFile.Path+" was rewritten while the real plugin ran",
		"flannel may have read half of it, so the pod is started again")
}
