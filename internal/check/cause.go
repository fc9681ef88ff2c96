package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/host"
)

const (
	// placeholder is the network that Calico and flannel's scripts make first, to bind the adapter.
	placeholder = "External"
	// maxListed keeps a message short on a node with many networks.
	maxListed = 4
)

// Cause says why the node is probably not ready, and what to do. An absent
// subnet.env or nodename is mostly a symptom, and then the network says more.
func (l *Look) Cause() string {
	v, agent := l.Verdict(), l.Needs.Agent.Name
	i := slices.IndexFunc(l.Results, func(r Result) bool { return l.Row(r).Reads != Files && (r.Failed() || r.Silent()) })
	waitsForAgent := v.Reason == NotWritten || v.Reason == Leftover || v.Reason == Missing && l.Row(v).Reads == HNS
	stopped := waitsForAgent && l.Agent().Status == Warns
	notRunning := l.Needs.Agent.Process + " is not running: start it, and read its log for why it stopped"
	if v.Reason != NotWritten || i < 0 {
		if stopped && v.Check == Network {
			return notRunning + "; " + v.Remedy
		} else if stopped {
			return notRunning
		}
		return v.Remedy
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
	if slices.ContainsFunc(processes, func(p host.Process) bool { return strings.HasPrefix(p.Name, name) }) {
		r = Hold(name + " is running")
	}
	r.Check = "agent"
	return r.Expecting("%s is running", name)
}

// otherNetworks lists what HNS has in place of the wanted network, those that can carry pods first.
func (l *Look) otherNetworks() string {
	var forPods, rest []string
	for _, n := range l.Networks() {
		if n.Is("") {
			forPods = append(forPods, n.String())
		} else {
			rest = append(rest, n.String())
		}
	}
	if all := slices.Concat(forPods, rest); all != nil {
		return ", only " + ListSome(all, maxListed, ", ")
	}
	return ""
}

// ListSome joins the first items, and counts the rest.
func ListSome(items []string, limit int, separator string) string {
	if len(items) > limit {
		items = append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
	}
	return strings.Join(items, separator)
}

const notMadeYet = "the node's network agent has not made it: read its log"

// whyNoNetwork draws the conclusion from what is there, if there is one.
func (l *Look) whyNoNetwork(ctx context.Context) string {
	find := func(fits func(host.Network) bool) host.Network {
		if i := slices.IndexFunc(l.Networks(), fits); i >= 0 {
			return l.Networks()[i]
		}
		return host.Network{}
	}
	lease, nodeIP := l.Needs.Subnet.Masked(), l.Needs.NodeIP
	if n := find(func(n host.Network) bool {
		return strings.EqualFold(n.Name, l.Needs.Network) || n.Is("") && slices.Contains(n.Subnets, lease)
	}); n.Name != "" {
		return fmt.Sprintf("the agent has made it under another name: name the CNI config %s, or correct the agent's config", n.Name)
	}
	if nodeIP.IsValid() {
		adapters, err := l.Adapters(ctx)
		if holders, obstacle := holding(adapters, nodeIP); err == nil && len(holders) == 0 {
			return fmt.Sprintf("the node IP is %s but %s, so the agent has no adapter to make it on: if that lasts, correct the node IP", describeIP(nodeIP), obstacle)
		}
	}
	if n := find(func(n host.Network) bool {
		return n.ManagementIP.IsValid() && !n.Is(l.Needs.Type) && n.Type != "NAT" && (!nodeIP.IsValid() || nodeIP.Contains(n.ManagementIP))
	}); n.Name != "" {
		return fmt.Sprintf("the %s network %s has taken the adapter: if it is left from another set-up, delete it and restart the agent", n.Type, n.Name)
	}
	if n := find(func(n host.Network) bool { return n.Is("") && n.Name != placeholder }); n.Name != "" {
		return fmt.Sprintf("if %s is the pod network under another name, name the CNI config so; otherwise it has taken the adapter, or the agent has not made its own yet", n.Name)
	}
	if find(func(n host.Network) bool { return n.Name == placeholder }).Name != "" {
		return "there is only the placeholder " + placeholder + ", so the agent's start-up has begun and not finished: read its log"
	}
	return notMadeYet
}
