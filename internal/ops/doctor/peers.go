package doctor

import (
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// peers compares flannel's routes with what the other Nodes publish. flanneld makes a
// route for each Node that has its annotations, so one without them is no peer.
func peers(e input, own survey.Member) hnsready.Verdict {
	routing := e.Routing.Value
	if e.Gate.Needs.SubnetFile == "" || !e.Routing.Asked {
		return nothing
	} else if e.Routing.Fault != nil {
		return unknown("a query to HNS for the routes failed: " + e.Routing.Fault.Text)
	}
	routes := make(map[netip.Prefix][]hns.Route, len(routing.Routes))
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
		return gate.Pass(fmt.Sprintf("the routes to all %d other Nodes are right", count))
	}
	seen := fmt.Sprintf("%d of %d differ: %s", len(differing), count, text.ListSome(differing, maxNamed, "; "))
	return gate.Fail(hnsready.Mismatch, seen, "pods cannot reach those nodes' pods: "+
		"give all nodes one VNI, 4096 or more, in net-conf.json, and restart flanneld here to have the routes made again")
}

func differences(n survey.Member, routes []hns.Route, ownVNI uint32) string {
	if n.VNI != 0 && ownVNI != 0 && n.VNI != ownVNI {
		return fmt.Sprintf("has VNI %d, and this network %d", n.VNI, ownVNI)
	}
	if len(routes) == 0 {
		return fmt.Sprintf("has no route for %s", n.PodCIDR)
	}
	for _, route := range routes {
		if route.Node != n.FlannelIP {
			return fmt.Sprintf("is at %s, but %s is routed to %s", n.FlannelIP, n.PodCIDR, route.Node)
		} else if n.VNI != 0 && route.VNI != n.VNI {
			return fmt.Sprintf("has VNI %d, but its route %d", n.VNI, route.VNI)
		}
	}
	return ""
}
