package doctor

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// peers compares flannel's routes with what the other Nodes publish. flanneld makes a
// route for each Node that has its annotations, so one without them is no peer.
func (d Doctor) peers(ctx context.Context, others []node, network hnsready.Network) check.Result {
	routing, err := d.Machine.Routing(ctx, network.ID)
	if err != nil {
		return cannotTell(check.Unread("a query to HNS for the routes", err).Seen)
	}
	routes := make(map[netip.Prefix][]hns.Route, len(routing.Routes))
	for _, route := range routing.Routes {
		routes[route.Subnet] = append(routes[route.Subnet], route)
	}
	var differing []string
	count := 0
	for _, n := range others {
		if !n.podCIDR.IsValid() || !n.flannelIP.IsValid() {
			continue
		}
		count++
		if how := n.differsFrom(routes[n.podCIDR], routing.VNI); how != "" {
			differing = append(differing, n.name+" "+how)
		}
	}
	if len(differing) == 0 {
		return check.Hold(fmt.Sprintf("all %d match", count))
	}
	return check.Fail(check.Mismatch, fmt.Sprintf("%d of %d differ: %s", len(differing), count, text.ListSome(differing, maxNamed, "; ")),
		"pods cannot reach those nodes' pods: give all nodes one VNI, 4096 or more, in net-conf.json, and restart flanneld here to have the routes made anew")
}

func (n node) differsFrom(routes []hns.Route, ownVNI uint32) string {
	if n.vni != 0 && ownVNI != 0 && n.vni != ownVNI {
		return fmt.Sprintf("has VNI %d, and this network %d", n.vni, ownVNI)
	}
	if len(routes) == 0 {
		return fmt.Sprintf("has no route for %s", n.podCIDR)
	}
	for _, route := range routes {
		if route.Node != n.flannelIP {
			return fmt.Sprintf("is at %s, but %s is routed to %s", n.flannelIP, n.podCIDR, route.Node)
		} else if n.vni != 0 && route.VNI != n.vni {
			return fmt.Sprintf("has VNI %d, but its route %d", n.vni, route.VNI)
		}
	}
	return ""
}
