package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/process"
)

// Cause says why the node is probably not ready, and what to do. An absent
// subnet.env or nodename is mostly a symptom, and then the network says more.
func (l *Look) Cause() string {
	v, agent := l.Verdict(), l.Needs.Agent.Name
	isAgentsWork := v.Reason == NotWritten || v.Failed() && v.Reason != Unreadable && l.Row(v).Reads != Files
	stopped := isAgentsWork && l.Agent().Status == Warns
	notRunning := l.Needs.Agent.Process + " is not running: start it, and read its log for why it stopped"

	i := slices.IndexFunc(l.Results, func(r Result) bool { return l.Row(r).Reads != Files && (r.Failed() || r.Silent()) })
	if v.Reason != NotWritten || i < 0 {
		switch {
		case !stopped:
			return v.Remedy
		case v.Reason == NotWritten, v.Remedy == notMadeYet: // these remedies only guess at the agent
			return notRunning
		}
		return notRunning + "; " + v.Remedy
	}
	switch other := l.Results[i]; {
	case stopped:
		return fmt.Sprintf("%s, and %s", other.Seen, notRunning)
	case other.Check == Network && other.Remedy != notMadeYet:
		return fmt.Sprintf("%s: %s", other.Seen, other.Remedy)
	case other.Check == Network:
		return fmt.Sprintf("%s, so %s has not got that far: read its log", other.Seen, agent)
	case other.Check == ManagementIP, other.Check == Interface:
		return fmt.Sprintf("%s, so %s is stuck on that or has given up: read its log", other.Seen, agent)
	default:
		return fmt.Sprintf("%s, which may be the cause: %s", other.Seen, other.Remedy)
	}
}

// Agent tells whether the network agent is running. It is in no look, because it
// never holds a pod. It is zero where there is no agent, or that cannot be seen.
func (l *Look) Agent() Result {
	name := l.Needs.Agent.Process
	if name == "" || !l.Machine.HasHNS() { // on Linux a container sees only its own processes
		return Result{}
	}
	processes, err := l.Machine.Processes()
	if err != nil {
		return Result{}
	}
	r := Warn(Missing, name+" is not running: existing routes still work, but new nodes get none", "start it, and read its log for why it stopped")
	if slices.ContainsFunc(processes, func(p process.Process) bool { return strings.HasPrefix(p.Name, name) }) {
		r = Hold(name + " is running")
	}
	r.Check = "agent"
	return r.Expecting("%s is running", name)
}
