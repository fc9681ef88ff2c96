package gate

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// BlamesAgent reports whether v finds some of the network agent's work missing.
func BlamesAgent(v hnsready.Verdict) bool {
	return v.Failed() && v.Reason != hnsready.Unreadable && (v.Reason == NotWritten || isOfNetwork(v.Check))
}

// Remedy says why v probably does not pass, and what to do. An absent
// subnet.env or nodename is mostly a symptom, and then the network says more.
func (l Look) Remedy(v hnsready.Verdict) string {
	if ip := l.Reading.onlyLinkLocal(); ip.IsValid() && BlamesAgent(v) {
		return fmt.Sprintf("the host's only address is the link-local %s, so no network can work: check its link and DHCP",
			ip)
	}
	return causeInNetwork(l.Reading, l.Verdicts, v)
}

// onlyLinkLocal returns the host's address in 169.254.0.0/16 if it has no better one, as when DHCP has failed.
// The adapter of the NAT network always has an address, which does not count.
func (r Reading) onlyLinkLocal() (only netip.Addr) {
	for _, adapter := range r.Network.Adapters.Value {
		for _, a := range adapter.Addrs {
			switch {
			case !adapter.Up || !a.IP.Is4() || strings.HasPrefix(adapter.Name, "vEthernet (nat)"):
			case a.IP.IsGlobalUnicast():
				return netip.Addr{}
			case a.IP.IsLinkLocalUnicast():
				only = a.IP
			}
		}
	}
	return only
}

func causeInNetwork(r Reading, verdicts Verdicts, v hnsready.Verdict) string {
	agent := r.Needs.Agent.Name
	stopped := BlamesAgent(v) && v.Reason != hnsready.Leftover && r.AgentIsStopped() // before its start-up, it should be
	// Its service manager may be about to start it again, so this does not say to.
	notRunning := r.Needs.Agent.Process + " is not running at the moment: find out why"
	isMissing := func(v hnsready.Verdict) bool {
		return v.Check == hnsready.CheckNetwork && v.Reason == hnsready.Missing && r.HasHNS
	}
	// The remedy of such a verdict only guesses at the agent.
	isUnexplained := func(v hnsready.Verdict) bool { return isMissing(v) && whyNoNetwork(r) == "" }
	remedyOf := func(v hnsready.Verdict) string {
		if isMissing(v) {
			return cmp.Or(whyNoNetwork(r), v.Remedy)
		}
		return v.Remedy
	}
	i := slices.IndexFunc(verdicts, func(v hnsready.Verdict) bool {
		return isOfNetwork(v.Check) && (v.Failed() || v.Silent())
	})
	if v.Reason != NotWritten || i < 0 {
		switch {
		case !stopped:
			return remedyOf(v)
		case v.Reason == NotWritten, isUnexplained(v):
			return notRunning
		}
		return notRunning + "; " + remedyOf(v)
	}
	switch other := verdicts[i]; {
	case stopped:
		return fmt.Sprintf("%s, and %s", other.Seen, notRunning)
	case isUnexplained(other):
		return fmt.Sprintf("%s, so %s has not got that far: find out why", other.Seen, agent)
	case other.Check == hnsready.CheckNetwork:
		return fmt.Sprintf("%s: %s", other.Seen, remedyOf(other))
	case other.Check == hnsready.CheckManagementIP, other.Check == hnsready.CheckInterface:
		return fmt.Sprintf("%s, so %s is stuck on that or has given up: check on it", other.Seen, agent)
	default:
		return fmt.Sprintf("%s, which may be the cause: %s", other.Seen, other.Remedy)
	}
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
	needs, lease := r.Needs, r.lease()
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
	case r.History.Notes.Passed:
		return "it was ready earlier in this boot, and has been deleted since: see what deleted it, or restart the agent"
	case placeholder.Name != "" && r.History.Clock.Uptime > boot.MaxHold: // the placeholder stays for good
		return "it has been deleted since the agent's start-up, or that has failed: check on the agent"
	case placeholder.Name != "":
		return "there is only the placeholder " + placeholder.Name +
			", so the agent's start-up has begun and not finished: if that lasts, check on it"
	}
	return ""
}

// ReadProcesses adds the network agent's processes to r.
func (r *Reading) ReadProcesses(m process.Lister) {
	all, err := m.Processes(r.Needs.Agent.Process+"*", r.Needs.Agent.Shared)
	r.Processes = answer.From(r.Needs.Agent.Among(all), err)
}

// realWait is the shortest wait after which we ask kubelet for a quick retry. Sooner, it would be a busy loop.
const realWait = time.Second

// Message returns the two parts of the error for a node that is not ready. hint is added to the second.
func (o Outcome) Message(m process.Lister, hint string) (msg, details string) {
	v := o.Cause
	msg, details = "not ready", o.Explain(m)
	if BlamesAgent(v) {
		details += "; run doctor on the node"
	}
	if o.EndedForReload || o.Waited >= realWait && o.hadTime {
		msg = fmt.Sprintf("%s after %s", text.RetrySoon, text.Round(o.Waited))
	}
	if o.EndedForReload {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	details += hint
	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := text.MaxEvent - len(msg) - len(": ; ")
	seen := text.OneLine(v.String(), room-min(len(details), room/2))
	return msg + ": " + seen, text.OneLine(details, room-len(seen))
}

// Explain returns the remedy for the cause, for which it reads the running programs.
func (o Outcome) Explain(m process.Lister) string {
	o.Look.Reading.ReadProcesses(m)
	return o.Look.Remedy(o.Cause)
}
