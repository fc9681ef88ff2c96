package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// This file has the findings about hnsgate's own settings, config and binaries.

// safeTimeout leaves the real plugin 5 s of the 30 s after which kubelet declares the runtime down.
const safeTimeout = 25 * time.Second

func (e input) isWrapped() bool { return e.Installation.Entry.Mode != "off" }

// hasOwnConfig reports whether the entry is in a file that install wrote.
func (e input) hasOwnConfig() bool { return confdir.IsOwn(fileName(e.Installation.Entry.Path)) }

// runInstall returns the remedy for a node without a watcher.
func (e input) runInstall() string {
	if e.Gate.HasHNS {
		return "run " + e.Program + " install --service, which starts the watcher"
	}
	return "run " + e.Program + " install --watch"
}

func settings(e input) hnsready.Verdict {
	s := e.Installation.Settings
	switch {
	case s.Fault.Has(answer.Denied):
		return hnsready.Fail(hnsready.Unreadable, s.Fault.Text, "run as administrator")
	case s.Fault != nil:
		remedy := "correct it, or run " + e.Program + " install with --observe or --enforce; " +
			"until then the watcher goes on with what was last applied, but stops no pod"
		return hnsready.Fail(hnsready.Invalid, s.Fault.Text, remedy)
	case s.Path != "":
		return hnsready.Pass(s.Path + ": " + s.Summary)
	}
	return nothing
}

func wrapper(e input) hnsready.Verdict {
	if !e.isWrapped() {
		return notWrapped(e)
	}
	w := e.Installation.Wrapper
	harm := "every pod fails"
	if len(e.Runtime.OtherBins) > 0 {
		harm = "every pod fails if containerd looks only in that folder"
	}
	// For a config that install wrote, the finding "follows" already says that the watcher is missing.
	couldBeLost := e.Installation.BinIsLink && e.HasNoWatcher && !e.hasOwnConfig()
	switch {
	case w.Fault != nil:
		return hnsready.Fail(hnsready.Missing, w.Fault.Text+", so "+harm,
			e.runInstall()+", and puts it back whenever it goes")
	case w.StartFault != nil:
		return hnsready.Fail(hnsready.Invalid, "it cannot be started, so "+harm+": "+w.StartFault.Text,
			"run install again")
	case strings.HasPrefix(fileName(w.Path), "calico"):
		return gate.Warn(Risky, w.Path+" matches calico*.exe, which Calico's operator deletes at every start",
			"name the file and the config's type "+e.profile.InstallAs)
	case couldBeLost:
		return gate.Warn(Risky, "the bin folder is a link, and an upgrade that moves it takes "+w.Path+" away",
			e.runInstall())
	}
	version := cmp.Or(w.Version, "unknown")
	return hnsready.Pass(fmt.Sprintf("%s, version %s, mode %s", w.Path, version, e.Installation.Entry.Mode))
}

// notWrapped fails only if the node has settings, because doctor needs no installation.
func notWrapped(e input) hnsready.Verdict {
	if e.Installation.Settings.Path == "" {
		return gate.Warn(hnsready.Missing, "not installed, so pods do not wait", "run "+e.Program+" install --observe")
	}
	remedy := cmp.Or(e.Installation.Entry.Refusal, "run "+e.Program+" install, which says what is in the way")
	return hnsready.Fail(hnsready.Missing, "hnsgate is installed, but its config is absent, so pods do not wait", remedy)
}

// binaries looks for every plugin that an ADD runs. The check "plugin" sees only the first.
func binaries(e input) hnsready.Verdict {
	// If the entry was meant as a gate, the plugins that it would run are beside the point.
	if e.Installation.Entry.Chain.Seen != "" && e.Gate.Needs.Plugin != "" {
		return nothing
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

func skipped(e input) hnsready.Verdict {
	names := e.Gate.Needs.Skip
	if len(names) == 0 {
		return nothing
	}
	if err := netconf.CheckSkip(names, e.skippable); err != nil {
		remedy := "it is ignored: correct it with install --skip, or in a config that you wrote under readiness.skip"
		return gate.Warn(hnsready.Invalid, err.Error(), remedy)
	}
	if e.hasOwnConfig() {
		return hnsready.Pass(confdir.SkipNotice(names))
	}
	return hnsready.Pass(fmt.Sprintf("skipping %s; to check everything again, remove readiness.skip from %s",
		strings.Join(names, ", "), fileName(e.Installation.Entry.Path)))
}

func timeout(e input) hnsready.Verdict {
	if !e.isWrapped() {
		return nothing
	}
	entry := e.Installation.Entry
	if entry.Timeout > safeTimeout {
		seen := entry.Timeout.String() + " can stall containerd: " +
			"a config reload waits for every ADD, and after 30s kubelet declares the runtime down"
		if e.Gate.Source.Path == "" {
			return hnsready.Fail(Risky, seen, "set it to 25s or less; a pod that times out is retried within 2s")
		}
		return gate.Warn(Risky, seen, "set it to 25s or less; the risk is small, as most reloads end a wait early")
	}
	if entry.Mode == "observe" {
		return hnsready.Pass(entry.Timeout.String() + ", and then the pod starts even if a check fails")
	}
	return hnsready.Pass(entry.Timeout.String())
}

func follows(e input) hnsready.Verdict {
	entry := e.Installation.Entry
	switch {
	case e.HasNoWatcher && e.Installation.Settings.HasService:
		seen := "the service hnsgate is not running, so nothing looks after the gate"
		return gate.Expecting(hnsready.Fail(hnsready.Missing, seen, e.runInstall()), "the watcher runs")
	case entry.Source == "":
		return nothing
	case entry.NextStep != "":
		seen := "hnsgate's config does not match " + entry.Source + ": the next step is to " + entry.NextStep
		return gate.Warn(hnsready.Mismatch, seen, e.runInstall()+"; a watcher that is running does that within seconds")
	case entry.Refusal != "":
		return gate.Warn(hnsready.Invalid, entry.Refusal, "until that is done, hnsgate's config stays as it is")
	case entry.Differs != "":
		seen := "the wrapped config does not match " + entry.Source + ": they differ in " + entry.Differs
		return gate.Warn(hnsready.Mismatch, seen, "unless that is intended, edit "+entry.Path)
	case e.HasNoWatcher && e.hasOwnConfig():
		seen := "no watcher is running, so hnsgate's config does not follow changes of " + fileName(entry.Source)
		return gate.Warn(Risky, seen, e.runInstall())
	}
	return hnsready.Pass("hnsgate's config matches " + fileName(entry.Source))
}

func writable(e input) hnsready.Verdict {
	if len(e.Installation.Unwritable) == 0 {
		return nothing
	}
	remedy := "free some disk space, or correct the folder's permissions; pods still start, " +
		"but waits are not logged, and a leftover network may go unnoticed after a reboot"
	return gate.Warn(hnsready.Unreadable, strings.Join(e.Installation.Unwritable, "; "), remedy)
}
