package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Suspect returns the role of the daemons whose work a verdict finds missing. It is zero if none is to blame.
func Suspect(v hnsready.Verdict) profile.Role {
	switch {
	case !v.Failed() || v.Reason == hnsready.Unreadable:
		return 0
	case v.Reason == NotWritten, isOfNetwork(v.Check):
		return profile.BuildsNetwork
	case v.Check == Source, v.Check == Plugin && v.Reason == hnsready.Missing:
		return profile.InstallsCNI
	}
	return 0
}

// Cause says why the node is probably not ready, and what to do. An absent
// subnet.env or nodename is mostly a symptom, and then the network says more.
func Cause(r Reading, verdicts hnsready.Verdicts) string {
	v, agent := verdicts.Verdict(), r.Needs.Agent.Name
	stopped := Suspect(v) == profile.BuildsNetwork && r.AgentIsStopped()
	notRunning := r.Needs.Agent.Process + " is not running: start it, and read its log for why it stopped"
	// The remedy of such a verdict only guesses at the agent.
	isUnexplained := func(v hnsready.Verdict) bool {
		return v.Check == hnsready.CheckNetwork && v.Reason == hnsready.Missing && r.HasHNS && whyNoNetwork(r) == ""
	}

	i := slices.IndexFunc(verdicts, func(v hnsready.Verdict) bool {
		return isOfNetwork(v.Check) && v.State == hnsready.Fails
	})
	if v.Reason != NotWritten || i < 0 {
		switch {
		case !stopped:
			return v.Remedy
		case v.Reason == NotWritten, isUnexplained(v):
			return notRunning
		}
		return notRunning + "; " + v.Remedy
	}
	switch other := verdicts[i]; {
	case stopped:
		return fmt.Sprintf("%s, and %s", other.Seen, notRunning)
	case isUnexplained(other):
		return fmt.Sprintf("%s, so %s has not got that far: read its log", other.Seen, agent)
	case other.Check == hnsready.CheckNetwork:
		return fmt.Sprintf("%s: %s", other.Seen, other.Remedy)
	case other.Check == hnsready.CheckManagementIP, other.Check == hnsready.CheckInterface:
		return fmt.Sprintf("%s, so %s is stuck on that or has given up: read its log", other.Seen, agent)
	default:
		return fmt.Sprintf("%s, which may be the cause: %s", other.Seen, other.Remedy)
	}
}

// Explain returns the look's [Cause], for which it reads the running programs.
func (l Look) Explain(m process.Lister) string {
	l.Reading.ReadProcesses(m)
	return Cause(l.Reading, l.Verdicts)
}

// SeesAgent reports whether the node has a network agent whose processes we can
// see. On Linux a container sees only its own processes.
func (r Reading) SeesAgent() bool {
	return r.Needs.Agent.Process != "" && r.HasHNS && r.Processes.Known()
}

// AgentIsStopped reports whether no process of the network agent runs. That never holds a pod.
func (r Reading) AgentIsStopped() bool { return r.SeesAgent() && len(r.Processes.Value) == 0 }

// whyNoNetwork guesses from the other networks why ours is missing. It returns "" if they give no hint.
func whyNoNetwork(r Reading) string {
	needs, lease := r.Needs, r.want().Subnet.Masked()
	var renamed, occupant, stranger, placeholder hnsready.Network
	for _, n := range slices.Backward(r.Network.Networks.Value) { // so that the first of each kind stays
		hasOurSubnet := n.Is("") && slices.Contains(n.Subnets, lease)
		if hasOurSubnet || strings.EqualFold(n.Name, needs.Network) {
			renamed = n
		}
		onOurAdapter := n.ManagementIP.IsValid() && (!needs.NodeIP.IsValid() || needs.NodeIP.Contains(n.ManagementIP))
		if onOurAdapter && !n.Is(needs.Type) && n.Type != "NAT" {
			occupant = n
		}
		if n.Name == needs.Placeholder {
			placeholder = n
		} else if n.Is("") {
			stranger = n
		}
	}
	owners, obstacle := hnsready.AdaptersWith(r.Network.Adapters.Value, needs.NodeIP)
	switch {
	case renamed.Name != "":
		return "the agent has made it under another name: set the name in the CNI config to " + renamed.Name +
			", or correct the agent's config"
	case needs.NodeIP.IsValid() && r.Network.Adapters.Known() && len(owners) == 0:
		return fmt.Sprintf("the node IP is %s but %s, so the agent has no adapter to make it on: "+
			"if that lasts, correct the node IP", text.Address(needs.NodeIP), obstacle)
	case occupant.Name != "":
		return fmt.Sprintf("the %s network %s has taken the adapter: "+
			"if it is left from another set-up, delete it and restart the agent", occupant.Type, occupant.Name)
	case stranger.Name != "":
		return "if " + stranger.Name + " is the pod network under another name, use that name in the CNI config; " +
			"otherwise it has taken the adapter, or the agent has not made its own yet"
	case placeholder.ManagementIP.IsLinkLocalUnicast():
		return fmt.Sprintf("the placeholder %s is bound to %s, so the adapter had no address: "+
			"check DHCP, then delete that network and restart the agent", placeholder.Name, placeholder.ManagementIP)
	case r.Pass.Passed:
		return "it was ready earlier in this boot, and has been deleted since: see what deleted it, or restart the agent"
	case placeholder.Name != "" && r.Pass.Uptime > boot.Grace: // the placeholder stays for good
		return "it has been deleted since the agent's start-up, or that has failed: read the agent's log"
	case placeholder.Name != "":
		return "there is only the placeholder " + placeholder.Name +
			", so the agent's start-up has begun and not finished: read its log"
	}
	return ""
}

// ReadProcesses adds the network agent's processes to r.
func (r *Reading) ReadProcesses(m process.Lister) {
	all, err := m.Processes(r.Needs.Agent.Process+"*", r.Needs.Agent.Shared)
	r.Processes = answer.From(r.Needs.Agent.Among(all), err)
}
