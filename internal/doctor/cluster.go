package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// maxNamed keeps a finding on the screen when many Nodes are at fault.
const maxNamed = 3

// cluster looks for what an earlier life of this node has left in Kubernetes.
func (e Exam) cluster(ctx context.Context, env subnetenv.Env) ([]Finding, error) {
	nodes, err := readNodes(e.Nodes)
	if err != nil {
		return nil, err
	}
	i := findNode(nodes, e.NodeName)
	if i < 0 {
		f := Finding{Group: groupCluster, Check: "node", Expected: "a Node named " + e.NodeName}
		return []Finding{f.fail(fmt.Sprintf("none of the %d Nodes is named %s", len(nodes), e.NodeName),
			"pass --node-name; if the name is right, kubelet has not registered")}, nil
	}
	own := nodes[i]
	findings := []Finding{deletion(own)}

	ctx, cancel := context.WithTimeout(ctx, gate.LookLimit)
	defer cancel()
	if adapters, err := e.Host.Adapters(ctx); err != nil {
		f := Finding{Group: groupCluster, Check: "node-address", Expected: "the adapters can be listed"}
		findings = append(findings, f.fail("listing the adapters failed: "+err.Error(), "try again"))
	} else {
		local := map[netip.Addr]bool{}
		for _, adapter := range adapters {
			for _, a := range adapter.Addrs {
				local[a.IP] = true
			}
		}
		findings = append(findings, addresses(own, local), conflicts(slices.Delete(nodes, i, i+1), local))
	}
	if lease := env.IPv4.Subnet; lease.IsValid() {
		findings = append(findings, podCIDR(own, lease.Masked()))
	}
	return findings, nil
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

func deletion(own node) Finding {
	f := Finding{Group: groupCluster, Check: "node", Expected: "this Node is not being deleted"}
	m := own.Metadata
	if m.DeletionTimestamp == "" {
		return f.ok(m.Name)
	}
	seen := fmt.Sprintf("%s has been pending deletion since %s", m.Name, m.DeletionTimestamp)
	if len(m.Finalizers) == 0 {
		return f.fail(seen, "restart kubelet once it is gone, so that it registers anew")
	}
	return f.fail(seen+", held by finalizer "+strings.Join(m.Finalizers, ", "),
		"let the finalizer's controller finish, or remove the finalizer; then restart kubelet so that it registers anew")
}

func addresses(own node, local map[netip.Addr]bool) Finding {
	f := Finding{Group: groupCluster, Check: "node-address", Expected: "the Node's addresses are on this host"}
	var stale []string
	for _, c := range own.claims() {
		if !local[c.ip] {
			stale = append(stale, fmt.Sprintf("%s is %s", c.what, c.ip))
		}
	}
	if len(stale) > 0 {
		return f.fail(strings.Join(stale, " and ")+", which is not on this host",
			"other nodes send this node's traffic there: remove a stale annotation and restart the network agent, or correct kubelet's --node-ip")
	}
	return f.ok(f.Expected)
}

func conflicts(others []node, local map[netip.Addr]bool) Finding {
	f := Finding{Group: groupCluster, Check: "node-conflict", Expected: "no other Node claims an address of this host"}
	var found []string
	for _, n := range others {
		claims := n.claims()
		if i := slices.IndexFunc(claims, func(c claim) bool { return local[c.ip] && c.ip.IsGlobalUnicast() }); i >= 0 {
			found = append(found, fmt.Sprintf("Node %s claims this host's %s in its %s", n.Metadata.Name, claims[i].ip, claims[i].what))
		}
	}
	if len(found) > maxNamed {
		found = append(found[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(found)-maxNamed))
	}
	if len(found) > 0 {
		return f.fail(strings.Join(found, "; "), "if that is this host under an earlier name, delete it with kubectl delete node")
	}
	return f.ok(f.Expected)
}

func podCIDR(own node, lease netip.Prefix) Finding {
	f := Finding{Group: groupCluster, Check: "node-cidr", Expected: fmt.Sprintf("flannel's subnet %s", lease)}
	cidrs := own.Spec.PodCIDRs
	if len(cidrs) == 0 && own.Spec.PodCIDR != "" {
		cidrs = []string{own.Spec.PodCIDR}
	}
	switch {
	case len(cidrs) == 0:
		return f.warn("the Node has no podCIDR", "flannel needs one unless it keeps its leases in etcd")
	case !slices.Contains(cidrs, lease.String()):
		return f.fail(fmt.Sprintf("podCIDR is %s, but subnet.env has %s", strings.Join(cidrs, ", "), lease),
			"subnet.env is from an earlier life of this node: restart flanneld, then delete the pods that have old addresses")
	}
	return f.ok(lease.String())
}
