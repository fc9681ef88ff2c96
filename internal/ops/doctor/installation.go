package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// safeTimeout leaves the real plugin 5 s of the 30 s after which kubelet declares the runtime down.
const safeTimeout = 25 * time.Second

// ifConfigured is for a check that needs an entry to examine.
func ifConfigured(judge func(input) hnsready.Verdict) func(input) hnsready.Verdict {
	return func(e input) hnsready.Verdict {
		if e.Installation.Entry.Path == "" || len(e.Installation.Configs) == 0 {
			return nothing
		}
		return judge(e)
	}
}

func (e input) isWrapped() bool { return e.Installation.Entry.Mode != "off" }

// fileName takes either separator, since the node may be of another system.
func fileName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func folders(e input) hnsready.Verdict {
	switch r := e.Runtime; {
	case r.Fault != nil:
		seen := "the runtime's config cannot be read, so the folders may be wrong: " + r.Fault.Text
		return gate.Warn(hnsready.Invalid, seen, "correct that file, or pass --conf-dir and --bin-dir")
	case r.Rivals != "":
		seen := "there are CNI configs in " + r.Rivals +
			", and no running or registered runtime shows which is in use; this report is of the first"
		return gate.Warn(hnsready.Mismatch, seen, "pass --conf-dir, or delete the configs that are no longer used")
	case r.Others != "" && len(e.Installation.Configs) == 0:
		seen := fmt.Sprintf("the runtime reads %s (%s), which has no config, but there is one in %s",
			r.Conf, r.From, r.Others)
		return hnsready.Fail(hnsready.Mismatch, seen, "correct conf_dir and bin_dir in the runtime's config, "+
			"or move the CNI config; if that one is left from another set-up, start the CNI")
	default:
		return hnsready.Pass("from " + r.From)
	}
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
	switch first := in.Configs[0]; {
	case first.Fault != nil:
		return hnsready.Fail(hnsready.Invalid, "containerd cannot load "+first.Fault.Text,
			"correct or delete it: containerd tries no other, so the node has no CNI")
	case first.SavedAs != "":
		return hnsready.Fail(hnsready.Invalid, "containerd cannot load "+first.Path+": it is saved as "+first.SavedAs,
			"save it as ASCII, or as UTF-8 without a byte order mark")
	case in.Entry.Path == "":
		reason, remedy := confdir.WhyNotWrappable(e.profile, first.Path, first.FirstType)
		return gate.Expecting(hnsready.Fail(hnsready.Mismatch, reason, remedy), "a config for "+e.profile.Plugins[0])
	case in.Entry.Fault != nil:
		return gate.Expecting(hnsready.Fail(hnsready.Invalid, in.Entry.Path+": "+in.Entry.Fault.Text,
			"until you correct it, no pod starts"), "a valid readiness block")
	case in.Entry.Chain.Seen != "":
		return chainMistake(e)
	default:
		return hnsready.Pass(first.Path)
	}
}

// chainMistake only warns of a gate that waits for the wrong thing, as long as that is there too.
func chainMistake(e input) hnsready.Verdict {
	entry := e.Installation.Entry
	v := hnsready.Fail(hnsready.Invalid, entry.Path+": "+entry.Chain.Seen, entry.Chain.Remedy)
	if entry.Chain.IsMismatch && gate.Judge(e.Gate).Ready() {
		v = gate.Warn(Risky, v.Seen, v.Remedy)
	}
	return gate.Expecting(v, "a gateOnly entry that fits the real plugin's, and comes before it")
}

func skipped(e input) hnsready.Verdict {
	entry, names := e.Installation.Entry, e.Gate.Needs.Skip
	switch err := netconf.CheckSkip(names, e.skippable); {
	case err != nil:
		return gate.Warn(hnsready.Invalid, err.Error(), "it is ignored: correct it with install --skip, "+
			"or in a config that you wrote under readiness.skip")
	case len(names) == 0:
		return nothing
	case confdir.IsOwn(fileName(entry.Path)):
		return hnsready.Pass(confdir.SkipNotice(names))
	}
	return hnsready.Pass("skipping " + strings.Join(names, ", ") +
		"; to check everything again, remove readiness.skip from " + fileName(entry.Path))
}

func entryFlaws(e input) hnsready.Verdict {
	if keys := strings.Join(e.Installation.Entry.Misplaced, ", "); keys != "" {
		return gate.Expecting(gate.Warn(hnsready.Invalid,
			"the entry has "+keys+" outside its readiness block, where hnsgate ignores it",
			`move it into "readiness": {...}`), "hnsgate's settings are in the readiness block")
	}
	if flaws := e.Installation.Entry.Flaws; len(flaws) > 0 && e.Gate.HasHNS {
		return gate.Warn(Risky, flaws[0].Seen, flaws[0].Remedy)
	}
	return nothing
}

func policies(e input) hnsready.Verdict {
	if bad := e.Installation.Entry.BadAddresses; len(bad) > 0 {
		return gate.Warn(hnsready.Invalid, text.ListSome(bad, maxNamed, "; "),
			"replace it with an IP or a CIDR of your cluster in the CNI config, and then restart the pods")
	}
	if e.Installation.Entry.LacksServiceRoute {
		return gate.Expecting(gate.Warn(hnsready.Missing,
			"the overlay's config has no route to Services, so its pods may reach none, not even DNS",
			"add a policy of type SDNRoute with the cluster's Service range as DestinationPrefix and NeedEncap, as in "+
				"hnsgate's examples (flannel takes it only inside delegate), and then restart the pods"),
			"an overlay's policies route the Service range")
	}
	return nothing
}

func shadow(e input) hnsready.Verdict {
	configs, ours := e.Installation.Configs, e.Installation.Entry.Path
	// It may be further down.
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
	seen := fmt.Sprintf("containerd has max_conf_num = %d, so ", limit)
	source := slices.IndexFunc(e.Installation.Configs, func(c survey.Config) bool { return c.IsSource })
	switch {
	case limit == 1:
	case source >= 0 && (limit < 1 || source < limit):
		seen += "it attaches every pod to both " + fileName(e.Installation.Entry.Path) + " and its source"
		return hnsready.Fail(hnsready.Mismatch, seen, "set max_conf_num = 1, or run uninstall")
	case !e.isWrapped():
		return gate.Warn(Risky, seen+"install would make it attach every pod twice, and refuses",
			"set max_conf_num = 1, or wrap the config by hand")
	}
	return nothing
}

func wrapper(e input) hnsready.Verdict {
	w := e.Installation.Wrapper
	harm := "every pod fails"
	if len(e.Runtime.OtherBins) > 0 {
		harm = "every pod fails if containerd looks only in that folder"
	}
	switch {
	case !e.isWrapped() && e.Installation.Settings.Path != "":
		return hnsready.Fail(hnsready.Missing, "hnsgate is installed, but its config is absent, so pods do not wait",
			cmp.Or(e.Installation.Entry.Refusal, "run "+e.Program+" install, which says what is in the way"))
	case !e.isWrapped():
		return gate.Warn(hnsready.Missing, "not installed, so pods do not wait", "run "+e.Program+" install --observe")
	case w.Fault != nil:
		return hnsready.Fail(hnsready.Missing, w.Fault.Text+", so "+harm,
			e.runInstall()+", and puts it back whenever it goes")
	case w.StartFault != nil:
		return hnsready.Fail(hnsready.Invalid, "it cannot be started, so "+harm+": "+w.StartFault.Text,
			"run install again")
	case strings.HasPrefix(fileName(w.Path), "calico"):
		return gate.Warn(Risky, w.Path+" matches calico*.exe, which Calico's operator deletes at every start",
			"name the file and the config's type "+e.profile.InstallAs)
	case e.HasNoWatcher && e.Installation.BinIsLink && !confdir.IsOwn(fileName(e.Installation.Entry.Path)):
		return gate.Warn(Risky, "the bin folder is a link, and an upgrade that moves it takes "+w.Path+" away",
			e.runInstall())
	}
	return hnsready.Pass(fmt.Sprintf("%s, version %s, mode %s", w.Path, cmp.Or(w.Version, "unknown"),
		e.Installation.Entry.Mode))
}

// binaries looks for them all. The plugin check sees only the first.
func binaries(e input) hnsready.Verdict {
	if chain := e.Installation.Entry.Chain; chain.Seen != "" && e.Gate.Needs.Plugin != "" {
		return nothing // the entry was meant as a gate, so the plugins that it would run are beside the point
	}
	var names []string
	for _, p := range e.Installation.Plugins {
		if p.Fault != nil {
			return hnsready.Fail(hnsready.Missing, p.Fault.Text, "let the distribution install it, or pass --bin-dir")
		}
		if p.IsEmpty {
			return hnsready.Fail(hnsready.Invalid, p.Path+" is empty", "install it again")
		}
		names = append(names, p.Name)
	}
	return hnsready.Pass(strings.Join(names, ", "))
}

func timeout(e input) hnsready.Verdict {
	entry := e.Installation.Entry
	seen := entry.Timeout.String() + " can stall containerd: " +
		"a config reload waits for every ADD, and after 30s kubelet declares the runtime down"
	switch {
	case !e.isWrapped():
		return nothing
	case entry.Timeout > safeTimeout && e.Gate.Source.Path == "":
		return hnsready.Fail(Risky, seen, "set it to 25s or less; a pod that times out is retried within 2s")
	case entry.Timeout > safeTimeout:
		return gate.Warn(Risky, seen, "set it to 25s or less; the risk is small, as most reloads end a wait early")
	case entry.Mode == "observe":
		return hnsready.Pass(entry.Timeout.String() + ", and then the pod starts even if a check fails")
	}
	return hnsready.Pass(entry.Timeout.String())
}

// runInstall is the remedy for a node without a watcher.
func (e input) runInstall() string {
	if e.Gate.HasHNS {
		return "run " + e.Program + " install --service, which starts the watcher"
	}
	return "run " + e.Program + " install --watch"
}

func follows(e input) hnsready.Verdict {
	switch entry := e.Installation.Entry; {
	case e.HasNoWatcher && e.Installation.Settings.HasService:
		return gate.Expecting(hnsready.Fail(hnsready.Missing,
			"the service hnsgate is not running, so nothing looks after the gate", e.runInstall()), "the watcher runs")
	case entry.Source == "":
		return nothing
	case entry.NextStep != "":
		return gate.Warn(hnsready.Mismatch,
			"hnsgate's config does not match "+entry.Source+": the next step is to "+entry.NextStep,
			e.runInstall()+"; a watcher that is running does that within seconds")
	case entry.Refusal != "":
		return gate.Warn(hnsready.Invalid, entry.Refusal, "until that is done, hnsgate's config stays as it is")
	case entry.Differs != "":
		return gate.Warn(hnsready.Mismatch,
			"the wrapped config does not match "+entry.Source+": they differ in "+entry.Differs,
			"unless that is intended, edit "+entry.Path)
	case e.HasNoWatcher && confdir.IsOwn(fileName(entry.Path)):
		return gate.Warn(Risky, "no watcher is running, so hnsgate's config does not follow changes of "+
			fileName(entry.Source), e.runInstall())
	default:
		return hnsready.Pass("hnsgate's config matches " + fileName(entry.Source))
	}
}

func settings(e input) hnsready.Verdict {
	switch s := e.Installation.Settings; {
	case s.Fault.Has(answer.Denied):
		return hnsready.Fail(hnsready.Unreadable, s.Fault.Text, "run as administrator")
	case s.Fault != nil:
		return hnsready.Fail(hnsready.Invalid, s.Fault.Text,
			"correct it, or run "+e.Program+" install with --observe or --enforce; "+
				"until then the watcher goes on with what was last applied, but stops no pod")
	case s.Path != "":
		return hnsready.Pass(s.Path + ": " + s.Summary)
	}
	return nothing
}

func writable(e input) hnsready.Verdict {
	if len(e.Installation.Unwritable) == 0 {
		return nothing
	}
	return gate.Warn(hnsready.Unreadable, strings.Join(e.Installation.Unwritable, "; "),
		"free some disk space, or correct the folder's permissions; pods still start, "+
			"but waits are not logged, and a leftover network may go unnoticed after a reboot")
}
