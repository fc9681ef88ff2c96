package doctor

import (
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/daemon"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// daemonState is what the profile knows of a daemon, and what the survey has found.
type daemonState struct {
	known daemon.Daemon
	survey.Daemon
}

// daemons returns those that the node should have, as far as the survey has read them.
func (e input) daemons() []daemonState {
	var all []daemonState
	for _, known := range daemon.Of(e.Gate.Needs) {
		i := slices.IndexFunc(e.Daemons, func(d survey.Daemon) bool { return d.Name == known.Name })
		if i < 0 {
			continue
		}
		d := daemonState{known: known, Daemon: e.Daemons[i]}
		// The log of a step of the start-up may go on to have a helper's errors, which do a ready node no harm.
		isFinishedStep := !known.StaysRunning() && e.isReady
		if d.IsStable(e.Now) || isFinishedStep {
			d.CrashLoops = false
		}
		all = append(all, d)
	}
	return all
}

// daemonsWhere returns the daemons that fit.
func (e input) daemonsWhere(fits func(daemonState) bool) []daemonState {
	return slices.DeleteFunc(e.daemons(), func(d daemonState) bool { return !fits(d) })
}

// withRole returns the daemons that have any of these roles.
func (e input) withRole(roles daemon.Role) []daemonState {
	return e.daemonsWhere(func(d daemonState) bool { return d.known.Role&roles != 0 })
}

// brokenDaemons returns those that are dead, and true. If none is, it returns those that are missing
// or repeat an error, and false.
func (e input) brokenDaemons() (broken []daemonState, areDead bool) {
	dead := e.daemonsWhere(func(d daemonState) bool { return d.IsDead(e.Node) })
	if len(dead) > 0 {
		return dead, true
	}
	return e.daemonsWhere(func(d daemonState) bool { return d.IsMissing || d.repeatsAnError() }), false
}

// repeatsAnError leaves out kube-proxy, which logs errors at each sync on a working node. The finding dns judges it.
func (d daemonState) repeatsAnError() bool {
	return d.Log.IsRepeated && d.known.Role != daemon.ProgramsServices
}

// agent is the finding on whether the daemons are running.
func agent(e input) hnsready.Verdict {
	broken, areDead := e.brokenDaemons()
	if len(broken) == 0 {
		return runningDaemons(e.daemons())
	}
	var states []string
	reason := hnsready.Missing
	remedy := "start it, unless this node is meant to have none"
	for _, d := range broken {
		var state string
		switch {
		case d.CrashLoops:
			state = "keeps restarting, so " + d.known.IfMissing
		case !d.IsMissing:
			state = "is running, but keeps logging one error"
			reason = Risky
			remedy = "if pods have trouble, start there"
		case d.IsYetToStart(e.Node) && d.IsInstalled():
			state = "has not started yet, so " + d.known.IfMissing
			remedy = "wait: the node has only just booted"
		default:
			state = "is not running, so " + d.known.IfMissing
		}
		states = append(states, d.Name+" "+state)
	}
	seen := strings.Join(states, "; ")
	if areDead {
		return hnsready.Fail(hnsready.Missing, seen, "fix what stopped it, and start it again")
	}
	return gate.Warn(reason, seen, remedy)
}

// runningDaemons returns the verdict on daemons of which none is known to be broken.
func runningDaemons(all []daemonState) hnsready.Verdict {
	var states []string
	for _, d := range all {
		if d.IsUnknown {
			return unknown("the process of " + d.Name + " cannot be opened: run as an administrator who may debug programs")
		}
		if d.known.StaysRunning() {
			states = append(states, d.Name+" is running")
		}
	}
	if len(states) == 0 {
		return nothing
	}
	return hnsready.Pass(strings.Join(states, "; "))
}
