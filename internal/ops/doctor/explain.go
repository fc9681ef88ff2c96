package doctor

import (
	"fmt"
	"slices"

	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// explainedBy lists, for a finding, the warnings that can be its cause. The probe
// shows only the first failure, so they go into that one's remedy.
var explainedBy = map[hnsready.Check][]hnsready.Check{
	"config":     {"folders"},
	PluginErrors: {"entry", "policies"},
}

// explain adds to the remedies what other findings and the daemons' logs say of the cause.
func (e input) explain(r *Report) {
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Status != Fails && f.Status != Warns {
			continue
		}
		for _, warning := range r.Findings {
			failsNoADD := warning.Check == "policies" && warning.Reason == hnsready.Missing
			if warning.Status != Warns || failsNoADD || !slices.Contains(explainedBy[f.Check], warning.Check) {
				continue
			}
			cause := "the likely cause is that " + warning.Seen + ": " + warning.Remedy
			if f.Remedy == unknownPluginError {
				f.Remedy = cause
			} else {
				f.Remedy = cause + "; otherwise " + f.Remedy
			}
		}
		if f.Check == PluginErrors {
			f.unquoted = fmt.Sprintf("%s: %s; %s", f.Check, withoutMessage(f.Seen), f.Remedy)
		}
		e.quoteLog(f, e.suspectsOf(*f, r.Verdict))
		if f.Group == Readiness && f.Check == r.Verdict.Check {
			r.Verdict.Remedy = f.Remedy
		}
	}
}

// suspectsOf returns the daemons that are the likely cause of a finding. decisive is the first check that fails.
func (e input) suspectsOf(f Finding, decisive hnsready.Verdict) []daemonState {
	switch {
	case f.Group == Readiness && f.Check == decisive.Check && e.Installation.Entry.Chain.Seen == "":
		return e.withRole(daemon.Suspect(decisive))
	case f.Check == "config" && f.Reason == hnsready.Missing:
		return e.withRole(daemon.InstallsCNI)
	case f.Check == PluginErrors && recognise(f.Seen).Phrase == "", f.Check == "routes":
		return e.withRole(daemon.BuildsNetwork | daemon.UpdatesNetwork)
	case f.Check == "dns":
		return e.withRole(daemon.ProgramsServices)
	case f.Check == "agent":
		broken, _ := e.brokenDaemons()
		return broken
	}
	return nil
}
