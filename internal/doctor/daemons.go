package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// recentError is how old the error of a running daemon may be, and still explain a fault.
const recentError = 10 * time.Minute

// daemon is what the profile knows of one, and what the survey has found.
type daemon struct {
	known profile.Daemon
	survey.Daemon
}

func (e input) daemons() (all []daemon) {
	for _, known := range e.Gate.Needs.Daemons() {
		if i := slices.IndexFunc(e.Daemons, func(d survey.Daemon) bool { return d.Name == known.Name }); i >= 0 {
			all = append(all, daemon{known, e.Daemons[i]})
		}
	}
	return all
}

// isDead takes a second sign that the node has such a daemon, beside its CNI config.
func (d daemon) isDead(now time.Time) bool {
	belongsHere := d.WasSeen || d.Log.Path != ""
	return d.CrashLoops || d.IsMissing && belongsHere && !d.MayBeRestarting(now)
}

// brokenDaemons returns those that are dead or, if there is none, those that are only missing.
func (e input) brokenDaemons() (broken []daemon, areDead bool) {
	dead := slices.DeleteFunc(e.daemons(), func(d daemon) bool { return !d.isDead(e.Now) })
	if len(dead) > 0 {
		return dead, true
	}
	return slices.DeleteFunc(e.daemons(), func(d daemon) bool { return !d.IsMissing }), false
}

func agent(e input) hnsready.Verdict {
	var seen []string
	broken, areDead := e.brokenDaemons()
	for _, d := range broken {
		state := "is not running"
		if d.CrashLoops {
			state = "keeps restarting"
		}
		seen = append(seen, fmt.Sprintf("%s %s, so %s", d.Name, state, d.known.IfMissing))
	}
	if areDead {
		return hnsready.Fail(hnsready.Missing, strings.Join(seen, "; "), "fix what stopped it, and start it again")
	}
	if len(broken) > 0 {
		return hnsready.Warn(hnsready.Missing, strings.Join(seen, "; "), "start it, unless this node is meant to have none")
	}
	for _, d := range e.daemons() {
		if d.known.StaysRunning() {
			seen = append(seen, d.Name+" is running")
		}
	}
	if seen == nil {
		return nothing
	}
	return hnsready.Pass(strings.Join(seen, "; "))
}

// withRole returns the daemons that have one of the roles.
func (e input) withRole(roles profile.Role) []daemon {
	return slices.DeleteFunc(e.daemons(), func(d daemon) bool { return d.known.Role&roles == 0 })
}

// explanation returns what in the daemon's log can be the cause of a fault. It may have only the path.
func (d daemon) explanation(now time.Time) survey.DaemonLog {
	isRunning := d.known.StaysRunning() && !d.IsMissing
	isOfThisStart := !d.Log.At.Before(d.Started.Truncate(time.Second))
	if isRunning && (!d.Log.IsError || !isOfThisStart || now.Sub(d.Log.At) > recentError) {
		return survey.DaemonLog{Path: d.Log.Path}
	}
	return d.Log
}

// quoteLog adds to a finding's remedy what the suspects' logs say: the latest error, or else the last lines.
func (e input) quoteLog(f *Finding, suspects []daemon) {
	suspects = slices.DeleteFunc(suspects, func(d daemon) bool { return d.Log.Path == "" })
	if len(suspects) == 0 {
		return
	}
	d := slices.MaxFunc(suspects, func(a, b daemon) int { return a.explanation(e.Now).Compare(b.explanation(e.Now)) })
	log := d.explanation(e.Now)
	age := text.Round(max(e.Now.Sub(log.At), 0).Truncate(time.Second))
	switch {
	case log.Text == "":
		f.Remedy += fmt.Sprintf("; the log of %s is %s", d.Name, log.Path)
	case log.IsError:
		f.Remedy += fmt.Sprintf("; the last error of %s, %s ago in %s: %s", d.Name, age, log.Path, log.Text)
		f.QuotedError = log.Text
	default:
		f.Remedy += fmt.Sprintf("; the last lines of %s, %s ago in %s: %s", d.Name, age, log.Path, log.Text)
	}
}
