package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// recentError is how old the error of a daemon's previous process may be, and still explain a fault.
const recentError = 10 * time.Minute

// daemonState is what the profile knows of one, and what the survey has found.
type daemonState struct {
	known daemon.Daemon
	survey.Daemon
}

func (e input) daemons() (all []daemonState) {
	for _, known := range daemon.Of(e.Gate.Needs) {
		if i := slices.IndexFunc(e.Daemons, func(d survey.Daemon) bool { return d.Name == known.Name }); i >= 0 {
			d := daemonState{known, e.Daemons[i]}
			hasLasted := !d.Started.IsZero() && e.Now.Sub(d.Started) > daemon.StableAfter
			// The log of a step of the start-up may go on to have a helper's errors, which do a ready node no harm.
			d.CrashLoops = d.CrashLoops && !hasLasted && (known.StaysRunning() || !e.isReady)
			all = append(all, d)
		}
	}
	return all
}

// brokenDaemons returns those that are dead or, if there is none, those that are missing or repeat an error.
func (e input) brokenDaemons() (broken []daemonState, areDead bool) {
	dead := slices.DeleteFunc(e.daemons(), func(d daemonState) bool { return !d.IsDead(e.Node) })
	if len(dead) > 0 {
		return dead, true
	}
	return slices.DeleteFunc(e.daemons(), func(d daemonState) bool { return !d.IsMissing && !d.repeatsAnError() }), false
}

// repeatsAnError leaves out kube-proxy, which logs errors at each sync on a working node. The finding dns judges it.
func (d daemonState) repeatsAnError() bool {
	return d.Log.IsRepeated && d.known.Role != daemon.ProgramsServices
}

func agent(e input) hnsready.Verdict {
	var seen []string
	broken, areDead := e.brokenDaemons()
	reason, remedy := hnsready.Missing, "start it, unless this node is meant to have none"
	for _, d := range broken {
		state := "is not running, so " + d.known.IfMissing
		switch {
		case d.CrashLoops:
			state = "keeps restarting, so " + d.known.IfMissing
		case !d.IsMissing:
			state, reason, remedy = "is running, but keeps logging one error", Risky, "if pods have trouble, start there"
		case d.IsYetToStart(e.Node) && (d.IsRegistered || d.Log.Path != ""):
			state, remedy = "has not started yet, so "+d.known.IfMissing, "wait: the node has only just booted"
		}
		seen = append(seen, d.Name+" "+state)
	}
	if areDead {
		return hnsready.Fail(hnsready.Missing, strings.Join(seen, "; "), "fix what stopped it, and start it again")
	} else if len(broken) > 0 {
		return gate.Warn(reason, strings.Join(seen, "; "), remedy)
	}
	for _, d := range e.daemons() {
		if d.IsUnknown {
			return unknown("the process of " + d.Name + " cannot be opened: run as an administrator who may debug programs")
		} else if d.known.StaysRunning() {
			seen = append(seen, d.Name+" is running")
		}
	}
	if seen == nil {
		return nothing
	}
	return hnsready.Pass(strings.Join(seen, "; "))
}

func (e input) withRole(roles daemon.Role) []daemonState {
	return slices.DeleteFunc(e.daemons(), func(d daemonState) bool { return d.known.Role&roles == 0 })
}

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
	if !d.Log.At.Before(started) {
		log := d.Log
		log.Others = slices.DeleteFunc(slices.Clone(log.Others), func(o daemon.OtherError) bool {
			return o.At.Before(started)
		})
		return log
	}
	// A start that has only just begun has no error yet, and is likely to get that of the one before.
	if now.Sub(d.Started) < daemon.StableAfter && now.Sub(d.Log.At) <= recentError {
		return d.Log
	}
	return onlyPath
}

// quoteLog adds to a finding's remedy what the suspects' logs say: the latest error, or else the last lines.
func (e input) quoteLog(f *Finding, suspects []daemonState) {
	suspects = slices.DeleteFunc(suspects, func(d daemonState) bool { return d.Log.Path == "" })
	if len(suspects) == 0 {
		return
	}
	d := slices.MaxFunc(suspects, func(a, b daemonState) int { return a.explanation(e.Now).Compare(b.explanation(e.Now)) })
	log := d.explanation(e.Now)
	age := e.ageOf(log.At)
	kinds := log.Kinds()
	if log.Text != "" {
		f.unquoted = fmt.Sprintf("%s; doctor has the last %s of %s", cmp.Or(f.unquoted, f.String()),
			map[bool]string{true: "error", false: "lines"}[log.IsError], d.Name)
	}
	if log.Warning != "" {
		log.Text += " (just after the warning: " + log.Warning + ")"
	}
	switch {
	case log.Text == "":
		f.Remedy += fmt.Sprintf("; the log of %s is %s", d.Name, log.Path)
	case log.IsError:
		f.Remedy += fmt.Sprintf("; the last error of %s, %s ago in %s: %s", d.Name, age, log.Path, log.Text)
		for _, other := range log.Others {
			f.Remedy += fmt.Sprintf("; another, %s ago: %s", e.ageOf(other.At), other.Text)
		}
		f.QuotedError = kinds
	default:
		f.Remedy += fmt.Sprintf("; the last lines of %s, %s ago in %s: %s", d.Name, age, log.Path, log.Text)
	}
}

// ageOf returns how long ago something was, in whole seconds.
func (e input) ageOf(t time.Time) time.Duration {
	return max(e.Now.Sub(t), 0).Truncate(time.Second)
}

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
		if e.RuntimeIsStopped && e.mayNeedRuntime(*f, r.Verdict) {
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

// mayNeedRuntime reports whether a finding misses a daemon or its work. Such a daemon mostly starts after the runtime.
func (e input) mayNeedRuntime(f Finding, decisive hnsready.Verdict) bool {
	if f.Group == Readiness {
		return f.Check == decisive.Check && daemon.Suspect(decisive) != 0
	}
	isMissing := f.Status == Fails && f.Reason == hnsready.Missing
	return isMissing && (f.Check == "config" || f.Check == "agent")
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
