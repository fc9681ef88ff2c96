package doctor

import (
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/profile"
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
			if warning.Status != Warns || !slices.Contains(explainedBy[f.Check], warning.Check) {
				continue
			}
			cause := "the likely cause is that " + warning.Seen + ": " + warning.Remedy
			if f.Remedy == unknownPluginError {
				f.Remedy = cause
			} else {
				f.Remedy = cause + "; otherwise " + f.Remedy
			}
		}
		e.quoteLog(f, e.suspectsOf(*f, r.Verdict))
		if f.Group == Readiness && f.Check == r.Verdict.Check {
			r.Verdict.Remedy = f.Remedy
		}
	}
}

// suspectsOf returns the daemons that are the likely cause of a finding. decisive is the first check that fails.
func (e input) suspectsOf(f Finding, decisive hnsready.Verdict) []daemon {
	switch {
	case f.Group == Readiness && f.Check == decisive.Check && e.Installation.Entry.Chain.Seen == "":
		return e.withRole(gate.Suspect(decisive))
	case f.Check == "config" && f.Reason == hnsready.Missing:
		return e.withRole(profile.InstallsCNI)
	case f.Check == "dns":
		return e.withRole(profile.ProgramsServices)
	case f.Check == "agent":
		broken, _ := e.brokenDaemons()
		return broken
	}
	return nil
}
