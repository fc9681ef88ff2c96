package confdir

import (
	"fmt"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// NoConfig returns the verdict on a folder that has no config to take the checks from.
func NoConfig(p profile.Profile, dir string) hnsready.Verdict {
	seen := fmt.Sprintf("there is no usable config for %s in %s", p.Plugins[0], dir)
	return gate.Named(hnsready.Fail(hnsready.Missing, seen, "run doctor, or pass --conf-dir"), gate.CheckSource, "")
}

// SkipNotice returns a line that says what is skipped, and how to undo that. It is empty if nothing is.
func SkipNotice(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "skipping " + strings.Join(names, ", ") + "; to check everything again, run install with --skip="
}

// WhyNotWrappable returns why the program finds nothing to wrap in the file at path, and what to do about that.
// kind is the type of the file's first entry.
func WhyNotWrappable(p profile.Profile, path, kind string) (reason, remedy string) {
	if kind == "nat" {
		return path + " is a NAT config, probably left by containerd's installer",
			"delete it: it sorts first, so pods get NAT addresses in place of the cluster's"
	}
	reason = fmt.Sprintf("%s is a config for %s, which %s does not wrap", path, kind, p.Name)
	if strings.Contains(kind, "calico") && p.Name != "calico-win" {
		return reason, "use calico-win"
	}
	isFlannels := strings.Contains(kind, "flannel") || strings.HasPrefix(kind, "win-") || strings.HasPrefix(kind, "sdn")
	if isFlannels && p.Name != "flannel-win" {
		return reason, "use flannel-win"
	}
	return reason, "if it is a leftover delete it; otherwise put a gate-only entry in it by hand"
}
