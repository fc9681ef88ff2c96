package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// This file has the findings about the runtime's config folder, and the CNI configs in it.

// ifConfigured wraps a check that needs an entry to examine, so that it says nothing without one.
func ifConfigured(judge func(input) hnsready.Verdict) func(input) hnsready.Verdict {
	return func(e input) hnsready.Verdict {
		if e.Installation.Entry.Path == "" || len(e.Installation.Configs) == 0 {
			return nothing
		}
		return judge(e)
	}
}

// fileName takes either separator, since the node may be of another system.
func fileName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func folders(e input) hnsready.Verdict {
	r := e.Runtime
	if r.Fault != nil {
		seen := "the runtime's config cannot be read, so the folders may be wrong: " + r.Fault.Text
		return gate.Warn(hnsready.Invalid, seen, "correct that file, or pass --conf-dir and --bin-dir")
	}
	if r.Rivals != "" {
		seen := "there are CNI configs in " + r.Rivals +
			", and no running or registered runtime shows which is in use; this report is of the first"
		return gate.Warn(hnsready.Mismatch, seen, "pass --conf-dir, or delete the configs that are no longer used")
	}
	if r.Others != "" && len(e.Installation.Configs) == 0 {
		seen := fmt.Sprintf("the runtime reads %s (%s), which has no config, but there is one in %s",
			r.Conf, r.From, r.Others)
		remedy := "correct conf_dir and bin_dir in the runtime's config, or move the CNI config; " +
			"if that one is left from another set-up, start the CNI"
		return hnsready.Fail(hnsready.Mismatch, seen, remedy)
	}
	return hnsready.Pass("from " + r.From)
}

// activeConfig judges the config that containerd loads.
func activeConfig(e input) hnsready.Verdict {
	in := e.Installation
	if in.ListFault != nil {
		return hnsready.Fail(hnsready.Unreadable, in.ListFault.Text, "run as administrator, or pass --conf-dir")
	}
	if len(in.Configs) == 0 {
		return hnsready.Fail(hnsready.Missing, "there is no CNI config in "+e.Runtime.Conf,
			"start the distribution's CNI, or pass --conf-dir")
	}
	first := in.Configs[0]
	switch {
	case first.Fault != nil:
		return hnsready.Fail(hnsready.Invalid, "containerd cannot load "+first.Fault.Text,
			"correct or delete it: containerd tries no other, so the node has no CNI")
	case first.SavedAs != "":
		return hnsready.Fail(hnsready.Invalid, "containerd cannot load "+first.Path+": it is saved as "+first.SavedAs,
			"save it as ASCII, or as UTF-8 without a byte order mark")
	case in.Entry.Path == "":
		reason, remedy := confdir.WhyNotWrappable(e.profile, first.Path, first.FirstType)
		v := hnsready.Fail(hnsready.Mismatch, reason, remedy)
		return gate.Expecting(v, "a config for "+e.profile.Plugins[0])
	case in.Entry.Fault != nil:
		v := hnsready.Fail(hnsready.Invalid, in.Entry.Path+": "+in.Entry.Fault.Text, "until you correct it, no pod starts")
		return gate.Expecting(v, "a valid readiness block")
	case in.Entry.Chain.Seen != "":
		return chainMistake(e)
	}
	return hnsready.Pass(first.Path)
}

// chainMistake fails a list whose gate does not fit the real plugin. If the gate only waits for the wrong thing, and
// that thing is there too, pods still start and this only warns.
func chainMistake(e input) hnsready.Verdict {
	const expected = "a gateOnly entry that fits the real plugin's, and comes before it"
	entry := e.Installation.Entry
	seen := entry.Path + ": " + entry.Chain.Seen
	if entry.Chain.IsMismatch && gate.Judge(e.Gate).Ready() {
		return gate.Expecting(gate.Warn(Risky, seen, entry.Chain.Remedy), expected)
	}
	return gate.Expecting(hnsready.Fail(hnsready.Invalid, seen, entry.Chain.Remedy), expected)
}

func entryFlaws(e input) hnsready.Verdict {
	entry := e.Installation.Entry
	if len(entry.Misplaced) > 0 {
		keys := strings.Join(entry.Misplaced, ", ")
		seen := "the entry has " + keys + " outside its readiness block, where hnsgate ignores it"
		v := gate.Warn(hnsready.Invalid, seen, `move it into "readiness": {...}`)
		return gate.Expecting(v, "hnsgate's settings are in the readiness block")
	}
	if len(entry.Flaws) > 0 && e.Gate.HasHNS {
		return gate.Warn(Risky, entry.Flaws[0].Seen, entry.Flaws[0].Remedy)
	}
	return nothing
}

func policies(e input) hnsready.Verdict {
	entry := e.Installation.Entry
	if len(entry.BadAddresses) > 0 {
		return gate.Warn(hnsready.Invalid, text.ListSome(entry.BadAddresses, maxNamed, "; "),
			"replace it with an IP or a CIDR of your cluster in the CNI config, and then restart the pods")
	}
	if entry.LacksServiceRoute {
		seen := "the overlay's config has no route to Services, so its pods may reach none, not even DNS"
		remedy := "add a policy of type SDNRoute with the cluster's Service range as DestinationPrefix and NeedEncap, " +
			"as in hnsgate's examples (flannel takes it only inside delegate), and then restart the pods"
		return gate.Expecting(gate.Warn(hnsready.Missing, seen, remedy), "an overlay's policies route the Service range")
	}
	return nothing
}

func shadow(e input) hnsready.Verdict {
	configs := e.Installation.Configs
	ours := e.Installation.Entry.Path
	// A config that names the wrapper may come after the one whose entry was examined.
	if i := slices.IndexFunc(configs, func(c survey.Config) bool { return c.NamesWrapper }); i >= 0 {
		ours = configs[i].Path
	}
	if configs[0].Path == ours {
		return hnsready.Pass(fileName(ours) + " is the config that containerd loads")
	}
	seen := fmt.Sprintf("%s sorts ahead of %s, which containerd therefore ignores", configs[0].Path, fileName(ours))
	return hnsready.Fail(hnsready.Mismatch, seen,
		"delete it if it is a leftover, such as a NAT config; otherwise run install again")
}

func maxConfigs(e input) hnsready.Verdict {
	limit := e.Runtime.MaxConfigs
	if limit == 1 {
		return nothing
	}
	seen := fmt.Sprintf("containerd has max_conf_num = %d, so ", limit)
	source := slices.IndexFunc(e.Installation.Configs, func(c survey.Config) bool { return c.IsSource })
	loadsAll := limit < 1
	if source >= 0 && (loadsAll || source < limit) {
		seen += "it attaches every pod to both " + fileName(e.Installation.Entry.Path) + " and its source"
		return hnsready.Fail(hnsready.Mismatch, seen, "set max_conf_num = 1, or run uninstall")
	}
	if !e.isWrapped() {
		seen += "install would make it attach every pod twice, and refuses"
		return gate.Warn(Risky, seen, "set max_conf_num = 1, or wrap the config by hand")
	}
	return nothing
}
