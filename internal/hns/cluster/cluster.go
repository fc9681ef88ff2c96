// Package cluster reads what HNS has of the rest of the cluster: routes to other nodes, and the
// load balancers of Services. Only doctor and the watcher ask for that.
package cluster

import (
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// Client asks this machine's HNS. Its methods return when their context ends.
type Client struct {
	// Cache keeps the ID of the DNS server's load balancer, so that later questions need no list.
	Cache hns.Cache
}

// Routing is the VXLAN set-up of an overlay.
type Routing struct {
	VNI    uint32 // 0 if HNS does not say
	Routes []Route
}

// Route sends the traffic for another node's pods to that node.
type Route struct {
	Subnet netip.Prefix
	Node   netip.Addr
	VNI    uint32
}

// DNSStatus is what the load balancers show of a DNS server.
type DNSStatus struct {
	// IsServed is true if a load balancer serves that address now.
	IsServed bool
	// WasServed is true if none does now, but one did earlier in this boot.
	WasServed bool
	// NoLoadBalancers is true if HNS has none at all.
	NoLoadBalancers bool
}
