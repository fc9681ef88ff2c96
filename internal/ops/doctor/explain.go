package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// explain adds to the remedies what other findings, the runtime and the daemons' logs say of the cause.
func (e input) explain(r *Report) {
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Status != Fails && f.Status != Warns {
			continue
		}
		f.addLikelyCauses(r.Findings)
		if e.RuntimeIsStopped && mayNeedRuntime(*f, r.Verdict) {
			f.Remedy = "containerd is not running: first find out why (on RKE2, the service rke2 starts it); " + f.Remedy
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

// explainedBy lists, for a finding, the warnings that can be its cause. The probe
// shows only the first failure, so they go into that one's remedy.
var explainedBy = map[hnsready.Check][]hnsready.Check{
	"config":     {"folders"},
	PluginErrors: {"entry", "policies"},
}

// addLikelyCauses puts the warnings that can explain f at the start of its remedy.
func (f *Finding) addLikelyCauses(all []Finding) {
	for _, warning := range all {
		if warning.Status != Warns || !slices.Contains(explainedBy[f.Check], warning.Check) {
			continue
		}
		// A policy that is missing costs a pod its Services, but fails no ADD.
		if warning.Check == "policies" && warning.Reason == hnsready.Missing {
			continue
		}
		cause := "the likely cause is that " + warning.Seen + ": " + warning.Remedy
		if f.Remedy == unknownPluginError {
			f.Remedy = cause
		} else {
			f.Remedy = cause + "; otherwise " + f.Remedy
		}
	}
}

// mayNeedRuntime reports whether a finding misses a daemon or its work. Such a daemon mostly starts after the runtime.
// decisive is the first check that fails.
func mayNeedRuntime(f Finding, decisive hnsready.Verdict) bool {
	if f.Group == Readiness {
		return f.Check == decisive.Check && daemon.Suspect(decisive) != 0
	}
	isMissing := f.Status == Fails && f.Reason == hnsready.Missing
	return isMissing && (f.Check == "config" || f.Check == "agent")
}

// suspectsOf returns the daemons that are the likely cause of a finding. decisive is the first check that fails.
func (e input) suspectsOf(f Finding, decisive hnsready.Verdict) []daemonState {
	const networkAgent = daemon.BuildsNetwork | daemon.UpdatesNetwork
	// After a mistake in the config's list of plugins, the checks may be waiting for the wrong thing.
	hasSoundConfig := e.Installation.Entry.Chain.Seen == ""
	switch {
	case f.Group == Readiness && f.Check == decisive.Check && hasSoundConfig:
		return e.withRole(daemon.Suspect(decisive))
	case f.Check == "config" && f.Reason == hnsready.Missing:
		return e.withRole(daemon.InstallsCNI)
	case f.Check == PluginErrors && !isKnownError(f.Seen):
		return e.withRole(networkAgent)
	case f.Check == "routes":
		return e.withRole(networkAgent)
	case f.Check == "dns":
		return e.withRole(daemon.ProgramsServices)
	case f.Check == "agent":
		broken, _ := e.brokenDaemons()
		return broken
	}
	return nil
}

// quoteLog adds to a finding's remedy what the suspects' logs say: the latest errors, or else the last lines,
// or else only where a log is. It adds nothing if no suspect has a log.
func (e input) quoteLog(f *Finding, suspects []daemonState) {
	suspects = slices.DeleteFunc(suspects, func(d daemonState) bool { return d.Log.Path == "" })
	if len(suspects) == 0 {
		return
	}
	d := slices.MaxFunc(suspects, func(a, b daemonState) int { return a.explanation(e.Now).Compare(b.explanation(e.Now)) })
	log := d.explanation(e.Now)
	if log.Text == "" {
		f.Remedy += fmt.Sprintf("; the log of %s is %s", d.Name, log.Path)
		return
	}

	what := "the last lines of " + d.Name
	if log.IsError {
		what = "the last error of " + d.Name
		f.QuotedError = log.Kinds()
	}
	f.unquoted = cmp.Or(f.unquoted, f.String()) + "; doctor has " + what
	f.Remedy += fmt.Sprintf("; %s, %s ago in %s: %s", what, e.ageOf(log.At), log.Path, log.Text)
	if log.Warning != "" {
		f.Remedy += " (just after the warning: " + log.Warning + ")"
	}
	for _, other := range log.Others {
		f.Remedy += fmt.Sprintf("; another, %s ago: %s", e.ageOf(other.At), other.Text)
	}
}

// ageOf returns how long ago something was, in whole seconds.
func (e input) ageOf(t time.Time) time.Duration {
	return max(e.Now.Sub(t), 0).Truncate(time.Second)
}

// recentError is how old the error of a daemon's previous process may be, and still explain a fault.
const recentError = 10 * time.Minute

// explanation returns what in the daemon's log can be the cause of a fault. It may have only the path.
func (d daemonState) explanation(now time.Time) daemon.Log {
	isRunning := d.known.StaysRunning() && !d.IsMissing && !d.CrashLoops
	if !isRunning {
		return d.Log
	}
	onlyPath := daemon.Log{File: d.Log.File}
	if !d.Log.IsError {
		return onlyPath
	}
	// While a fault lasts, any error of the running process may be its cause, however old.
	started := d.Started.Truncate(time.Second)
	if started.IsZero() { // The process cannot be opened, so an old error may be of any earlier one.
		started = now.Add(-recentError)
	}
	if !d.Log.At.Before(started) {
		log := d.Log
		isOfEarlierProcess := func(other daemon.OtherError) bool { return other.At.Before(started) }
		log.Others = slices.DeleteFunc(slices.Clone(log.Others), isOfEarlierProcess)
		return log
	}
	// A start that has only just begun has no error yet, and is likely to get that of the one before.
	if now.Sub(d.Started) < daemon.StableAfter && now.Sub(d.Log.At) <= recentError {
		return d.Log
	}
	return onlyPath
}
