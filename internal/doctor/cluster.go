package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/host"
)

// maxNamed keeps a finding on the screen when many Nodes are at fault.
const maxNamed = 3

// cluster looks for what an earlier life of this node has left in Kubernetes.
func (d Doctor) cluster(ctx context.Context, look *check.Look) ([]check.Result, error) {
	nodes, err := readNodes(d.Nodes)
	if err != nil {
		return nil, err
	}
	i := findNode(nodes, d.NodeName)
	if i < 0 {
		return []check.Result{named("node", "a Node named "+d.NodeName, check.Fail(check.Missing, fmt.Sprintf("none of the %d Nodes is named %s", len(nodes), d.NodeName),
			"pass --node-name; if the name is right, kubelet has not registered"))}, nil
	}
	own, others := nodes[i], slices.Concat(nodes[:i], nodes[i+1:])
	results := []check.Result{named("node", "this Node is not being deleted", deletion(own))}

	ctx, cancel := context.WithTimeout(ctx, check.LookLimit)
	defer cancel()
	adapters, err := look.Adapters(ctx)
	if err != nil {
		return append(results, named("node-address", "the adapters can be listed", check.Fail(check.Unreadable, "listing the adapters failed: "+err.Error(), "try again"))), nil
	}
	local := holders(adapters)
	results = append(results,
		named("node-address", "the Node's addresses are on this host", addresses(own, local)),
		named("node-conflict", "no other Node claims an address of this host", conflicts(others, local)))
	if lease := look.Env.IPv4.Subnet.Masked(); lease.IsValid() {
		results = append(results, named("node-cidr", "flannel's subnet "+lease.String(), podCIDR(own, lease)))
	}
	return results, nil
}

// holders maps each address of this host to the name of its adapter.
func holders(adapters []host.Adapter) map[netip.Addr]string {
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
	if i := slices.IndexFunc(nodes, func(n node) bool { return strings.EqualFold(n.Metadata.Name, name) }); i >= 0 {
		return i
	}
	short := func(s string) string { s, _, _ = strings.Cut(s, "."); return s }
	return slices.IndexFunc(nodes, func(n node) bool {
		return strings.EqualFold(short(n.Metadata.Name), name) || strings.EqualFold(n.Metadata.Name, short(name))
	})
}

func deletion(own node) check.Result {
	m := own.Metadata
	if m.DeletionTimestamp == "" {
		return check.Hold(m.Name)
	}
	seen := fmt.Sprintf("%s has been pending deletion since %s", m.Name, m.DeletionTimestamp)
	if len(m.Finalizers) == 0 {
		return check.Fail(check.Mismatch, seen, "restart kubelet once it is gone, so that it registers anew")
	}
	return check.Fail(check.Mismatch, seen+", held by finalizer "+strings.Join(m.Finalizers, ", "),
		"let the finalizer's controller finish, or remove the finalizer; then restart kubelet so that it registers anew")
}

func addresses(own node, local map[netip.Addr]string) check.Result {
	var stale []string
	for _, c := range own.claims() {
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
		claims := n.claims()
		if i := slices.IndexFunc(claims, func(c claim) bool { return local[c.ip] != "" && c.ip.IsGlobalUnicast() }); i >= 0 {
			found = append(found, fmt.Sprintf("Node %s claims this host's %s in its %s", n.Metadata.Name, claims[i].ip, claims[i].what))
		}
	}
	if len(found) > maxNamed {
		found = append(found[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(found)-maxNamed))
	}
	if len(found) > 0 {
		return check.Fail(check.Mismatch, strings.Join(found, "; "), "if that is this host under an earlier name, delete it with kubectl delete node")
	}
	return check.Hold("no other Node claims an address of this host")
}

func podCIDR(own node, lease netip.Prefix) check.Result {
	cidrs := own.Spec.PodCIDRs
	if len(cidrs) == 0 && own.Spec.PodCIDR != "" {
		cidrs = []string{own.Spec.PodCIDR}
	}
	switch {
	case len(cidrs) == 0:
		return check.Warn(check.Risky, "the Node has no podCIDR", "flannel needs one unless it keeps its leases in etcd")
	case !slices.Contains(cidrs, lease.String()):
		return check.Fail(check.Mismatch, fmt.Sprintf("podCIDR is %s, but subnet.env has %s", strings.Join(cidrs, ", "), lease),
			"subnet.env is from an earlier life of this node: restart flanneld, then delete the pods that have old addresses")
	}
	return check.Hold(lease.String())
}
