package doctor

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns/cluster"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// maxNamed keeps a finding on the screen when many are at fault.
const maxNamed = 5

// own returns the index of this node among the members, or -1. It allows for kubelet
// writing the host name in lower case, and for a domain on either side.
func (e input) own() int {
	i := slices.IndexFunc(e.Members, func(n survey.Member) bool { return strings.EqualFold(n.Name, e.NodeName) })
	if i >= 0 {
		return i
	}
	short := func(name string) string {
		host, _, _ := strings.Cut(name, ".")
		return host
	}
	return slices.IndexFunc(e.Members, func(n survey.Member) bool {
		return strings.EqualFold(short(n.Name), e.NodeName) || strings.EqualFold(n.Name, short(e.NodeName))
	})
}

// ofOwnNode makes a row's function of one that compares this host with its Node in Kubernetes.
// If there is no such Node, the row has nothing to say.
func ofOwnNode(judge func(e input, own survey.Member) hnsready.Verdict) func(input) hnsready.Verdict {
	return func(e input) hnsready.Verdict {
		if i := e.own(); i >= 0 {
			return judge(e, e.Members[i])
		}
		return nothing
	}
}

// ownNode checks that the cluster has a Node for this host, and is not deleting it.
func ownNode(e input) hnsready.Verdict {
	if e.Members == nil {
		return nothing
	}
	i := e.own()
	if i < 0 {
		seen := fmt.Sprintf("none of the %d Nodes is named %s", len(e.Members), e.NodeName)
		v := hnsready.Fail(hnsready.Missing, seen, "pass --node-name; if the name is right, kubelet has not registered")
		return gate.Expecting(v, "a Node named "+e.NodeName)
	}
	return deletion(e.Members[i])
}

func deletion(own survey.Member) hnsready.Verdict {
	if own.DeletedAt == "" {
		return hnsready.Pass(own.Name)
	}
	seen := fmt.Sprintf("%s has been pending deletion since %s", own.Name, own.DeletedAt)
	if own.Finalizers == "" {
		return hnsready.Fail(hnsready.Mismatch, seen, "restart kubelet once it is gone, so that it registers again")
	}
	return hnsready.Fail(hnsready.Mismatch, seen+", blocked by the finalizer "+own.Finalizers,
		"let the finalizer's controller finish, or remove the finalizer; then restart kubelet so that it registers again")
}

func addresses(e input, own survey.Member) hnsready.Verdict {
	if fault := e.Gate.Network.Adapters.Fault; fault != nil {
		return hnsready.Fail(hnsready.Unreadable, "listing the adapters failed: "+fault.Text, "try again")
	}
	var stale []string
	for _, c := range own.Claims {
		if e.owners[c.IP] == "" {
			stale = append(stale, fmt.Sprintf("%s is %s", c.What, c.IP))
		}
	}
	if len(stale) == 0 {
		return hnsready.Pass("the Node's addresses are on this host")
	}
	return hnsready.Fail(hnsready.Mismatch, strings.Join(stale, " and ")+", which is not on this host",
		"other nodes send this node's traffic there: "+
			"remove a stale annotation and restart the network agent, or correct kubelet's --node-ip")
}

// nodeAdapter checks that the Node's addresses are on the adapter to which the network is bound.
// It leaves an address that is on no adapter to the node-address check.
func nodeAdapter(e input, own survey.Member) hnsready.Verdict {
	ip := e.network.ManagementIP
	bound := e.owners[ip]
	if bound == "" {
		return nothing
	}
	v := hnsready.Pass(fmt.Sprintf("%s has %s", bound, ip))
	for _, c := range own.Claims {
		owner := e.owners[c.IP]
		if owner == "" || owner == bound || c.IP.Is4() != ip.Is4() {
			continue
		}
		seen := fmt.Sprintf("the network is bound to %s (%s), but the Node's %s is %s, on %s", bound, ip, c.What, c.IP, owner)
		if c.What != survey.InternalIP {
			return hnsready.Fail(hnsready.Mismatch, seen,
				"other nodes send this node's traffic to that adapter, where it is lost: "+
					"configure it in the network agent, delete the network and restart the agent")
		}
		// The InternalIP only warns, so go on: an annotation may still fail.
		v = gate.Warn(hnsready.Mismatch, seen, "unless pods should use another adapter than kubelet, correct the agent")
	}
	return v
}

func conflicts(e input, own survey.Member) hnsready.Verdict {
	var found []string
	for _, n := range e.Members {
		i := slices.IndexFunc(n.Claims, func(c survey.Claim) bool { return e.owners[c.IP] != "" && c.IP.IsGlobalUnicast() })
		if i >= 0 && n.Name != own.Name {
			claim := n.Claims[i]
			found = append(found, fmt.Sprintf("Node %s claims this host's %s in its %s", n.Name, claim.IP, claim.What))
		}
	}
	if len(found) == 0 {
		return hnsready.Pass("no other Node claims an address of this host")
	}
	return hnsready.Fail(hnsready.Mismatch, text.ListSome(found, maxNamed, "; "),
		"if that is this host under an earlier name, delete it with kubectl delete node")
}

func podCIDR(e input, own survey.Member) hnsready.Verdict {
	lease := e.Gate.Env.IPv4.Subnet.Masked()
	switch {
	case !lease.IsValid():
		return nothing
	case !own.PodCIDR.IsValid():
		return gate.Warn(Risky, "the Node has no podCIDR", "flannel needs one unless it keeps its leases in etcd")
	case own.PodCIDR != lease:
		return hnsready.Fail(hnsready.Mismatch, fmt.Sprintf("podCIDR is %s, but subnet.env has %s", own.PodCIDR, lease),
			"subnet.env is from before the Node was recreated: restart flanneld, then delete the pods that have old addresses")
	}
	return hnsready.Pass(lease.String())
}

// peers compares flannel's routes with what the other Nodes publish. flanneld makes a
// route for each Node that has its annotations, so one without them is no peer.
func peers(e input, own survey.Member) hnsready.Verdict {
	routing := e.Routing.Value
	if e.Gate.Needs.SubnetFile == "" || !e.Routing.Asked {
		return nothing
	}
	if e.Routing.Fault != nil {
		return unknown("a query to HNS for the routes failed: " + e.Routing.Fault.Text)
	}
	routes := make(map[netip.Prefix][]cluster.Route, len(routing.Routes))
	for _, route := range routing.Routes {
		routes[route.Subnet] = append(routes[route.Subnet], route)
	}
	var differing []string
	count := 0
	for _, n := range e.Members {
		if n.Name == own.Name || !n.PodCIDR.IsValid() || !n.FlannelIP.IsValid() {
			continue
		}
		count++
		if how := differences(n, routes[n.PodCIDR], routing.VNI); how != "" {
			differing = append(differing, n.Name+" "+how)
		}
	}
	if len(differing) == 0 {
		return hnsready.Pass(fmt.Sprintf("the routes to all %d other Nodes are right", count))
	}
	seen := fmt.Sprintf("%d of %d differ: %s", len(differing), count, text.ListSome(differing, maxNamed, "; "))
	return hnsready.Fail(hnsready.Mismatch, seen, "pods cannot reach those nodes' pods: "+
		"give all nodes one VNI, 4096 or more, in net-conf.json, and restart flanneld here to have the routes made again")
}

// differences returns how the routes to another Node differ from what it publishes, or "". A VNI of 0 is not known.
func differences(n survey.Member, routes []cluster.Route, ownVNI uint32) string {
	if n.VNI != 0 && ownVNI != 0 && n.VNI != ownVNI {
		return fmt.Sprintf("has VNI %d, and this network %d", n.VNI, ownVNI)
	}
	if len(routes) == 0 {
		return fmt.Sprintf("has no route for %s", n.PodCIDR)
	}
	for _, route := range routes {
		if route.Node != n.FlannelIP {
			return fmt.Sprintf("is at %s, but %s is routed to %s", n.FlannelIP, n.PodCIDR, route.Node)
		}
		if n.VNI != 0 && route.VNI != n.VNI {
			return fmt.Sprintf("has VNI %d, but its route %d", n.VNI, route.VNI)
		}
	}
	return ""
}
