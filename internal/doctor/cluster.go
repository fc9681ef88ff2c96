package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// maxNamed keeps a finding on the screen when many Nodes are at fault.
const maxNamed = 5

// cluster compares the node with its record in Kubernetes, and with those of the others.
func (d Doctor) cluster(ctx context.Context, nodes []node, look *check.Look) []check.Result {
	i := findNode(nodes, d.NodeName)
	if i < 0 {
		return []check.Result{named("node", "a Node named "+d.NodeName, check.Fail(check.Missing, fmt.Sprintf("none of the %d Nodes is named %s", len(nodes), d.NodeName),
			"pass --node-name; if the name is right, kubelet has not registered"))}
	}
	own := nodes[i]
	others := slices.Delete(nodes, i, i+1)
	results := []check.Result{named("node", "this Node is not being deleted", deletion(own))}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	adapters, err := look.Adapters(ctx)
	if err != nil {
		return append(results, named("node-address", "the adapters can be listed", check.Fail(check.Unreadable, "listing the adapters failed: "+err.Error(), "try again")))
	}
	local := holders(adapters)
	results = append(results,
		named("node-address", "the Node's addresses are on this host", addresses(own, local)),
		named("node-adapter", "the network is bound to the adapter that peers send to", boundAdapter(own, local, look.Network.ManagementIP)),
		named("node-conflict", "no other Node claims an address of this host", conflicts(others, local)))
	if lease := look.Env.IPv4.Subnet.Masked(); lease.IsValid() {
		results = append(results, named("node-cidr", "flannel's subnet "+lease.String(), podCIDR(own, lease)))
	}
	if look.Needs.SubnetFile != "" && look.Network.Is(hnsready.Overlay) {
		results = append(results, named("peers", "a route to each other Node's pods, at its address and with this network's VNI", d.peers(ctx, others, look.Network)))
	}
	return results
}

// boundAdapter leaves an address that is on no adapter to the node-address check.
func boundAdapter(own node, local map[netip.Addr]string, managementIP netip.Addr) (r check.Result) {
	bound := local[managementIP]
	if bound == "" {
		return r
	}
	r = check.Hold(fmt.Sprintf("%s holds %s", bound, managementIP))
	for _, c := range own.claims { // the annotations come last, and so count most
		if local[c.ip] == "" || local[c.ip] == bound || c.ip.Is4() != managementIP.Is4() {
			continue
		}
		seen := fmt.Sprintf("the network is bound to %s (%s), but the Node's %s is %s, on %s", bound, managementIP, c.what, c.ip, local[c.ip])
		if c.what != internalIP {
			return check.Fail(check.Mismatch, seen, "other nodes send this node's traffic there, where it vanishes: name that adapter to the network agent, delete the network and restart the agent")
		}
		r = check.Warn(check.Mismatch, seen, "that is right only if pods are meant to use another adapter than kubelet")
	}
	return r
}

// holders maps each address of this host to the name of its adapter.
func holders(adapters []hnsready.Adapter) map[netip.Addr]string {
	local := map[netip.Addr]string{}
	for _, adapter := range adapters {
		for _, a := range adapter.Addrs {
			if adapter.Up || local[a.IP] == "" {
				local[a.IP] = adapter.Name
			}
		}
	}
	return local
}

// findNode allows for kubelet writing the host name in lower case, and for a domain on either side.
func findNode(nodes []node, name string) int {
	if i := slices.IndexFunc(nodes, func(n node) bool { return strings.EqualFold(n.name, name) }); i >= 0 {
		return i
	}
	short := func(s string) string { s, _, _ = strings.Cut(s, "."); return s }
	return slices.IndexFunc(nodes, func(n node) bool {
		return strings.EqualFold(short(n.name), name) || strings.EqualFold(n.name, short(name))
	})
}

func deletion(own node) check.Result {
	if own.deletedAt == "" {
		return check.Hold(own.name)
	}
	seen := fmt.Sprintf("%s has been pending deletion since %s", own.name, own.deletedAt)
	if own.finalizers == "" {
		return check.Fail(check.Mismatch, seen, "restart kubelet once it is gone, so that it registers anew")
	}
	return check.Fail(check.Mismatch, seen+", held by finalizer "+own.finalizers,
		"let the finalizer's controller finish, or remove the finalizer; then restart kubelet so that it registers anew")
}

func addresses(own node, local map[netip.Addr]string) check.Result {
	var stale []string
	for _, c := range own.claims {
		if local[c.ip] == "" {
			stale = append(stale, fmt.Sprintf("%s is %s", c.what, c.ip))
		}
	}
	if len(stale) > 0 {
		return check.Fail(check.Mismatch, strings.Join(stale, " and ")+", which is not on this host",
			"other nodes send this node's traffic there: remove a stale annotation and restart the network agent, or correct kubelet's --node-ip")
	}
	return check.Hold("the Node's addresses are on this host")
}

func conflicts(others []node, local map[netip.Addr]string) check.Result {
	var found []string
	for _, n := range others {
		claims := n.claims
		if i := slices.IndexFunc(claims, func(c claim) bool { return local[c.ip] != "" && c.ip.IsGlobalUnicast() }); i >= 0 {
			found = append(found, fmt.Sprintf("Node %s claims this host's %s in its %s", n.name, claims[i].ip, claims[i].what))
		}
	}
	if len(found) > 0 {
		return check.Fail(check.Mismatch, text.ListSome(found, maxNamed, "; "), "if that is this host under an earlier name, delete it with kubectl delete node")
	}
	return check.Hold("no other Node claims an address of this host")
}

func podCIDR(own node, lease netip.Prefix) check.Result {
	switch {
	case !own.podCIDR.IsValid():
		return check.Warn(check.Risky, "the Node has no podCIDR", "flannel needs one unless it keeps its leases in etcd")
	case own.podCIDR != lease:
		return check.Fail(check.Mismatch, fmt.Sprintf("podCIDR is %s, but subnet.env has %s", own.podCIDR, lease),
			"subnet.env is from an earlier life of this node: restart flanneld, then delete the pods that have old addresses")
	}
	return check.Hold(lease.String())
}
