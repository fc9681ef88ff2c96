package doctor

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func duplicates(e input) hnsready.Verdict {
	var same []string
	for _, n := range e.Gate.Network.Networks.Value {
		if n.Name == e.Gate.Needs.Network {
			same = append(same, n.String())
		}
	}
	if len(same) < 2 {
		return nothing
	}
	seen := fmt.Sprintf("%d HNS networks share the name: %s", len(same), text.ListSome(same, maxNamed, " and "))
	return gate.Fail(hnsready.Mismatch, seen,
		"the real plugin takes whichever HNS lists first: delete the one that is left from another set-up")
}

// routes only warns: no real node has confirmed how HNS shows them.
func routes(e input) hnsready.Verdict {
	if !e.Routing.Known() || len(e.Routing.Value.Routes) > 0 {
		return nothing
	}
	return gate.Warn(hnsready.Missing,
		"HNS network "+e.Gate.Needs.Network+" has no route to any other node, so its pods can reach only each other",
		"the network agent adds one for each Node: see that it runs and can reach the API server")
}

func hostIP(e input) hnsready.Verdict {
	bound := e.owners[e.network.ManagementIP]
	switch {
	case !e.HostIP.IsValid() || bound == "":
		return nothing
	case e.owners[e.HostIP] == bound:
		return gate.Pass(fmt.Sprintf("%s has %s", bound, e.HostIP))
	}
	seen := fmt.Sprintf("the network is bound to %s (%s), but the Node's IP %s is on %s",
		bound, e.network.ManagementIP, e.HostIP, cmp.Or(e.owners[e.HostIP], "no adapter"))
	return gate.Warn(hnsready.Mismatch, seen, "unless pods are meant to use an adapter of their own, "+
		"configure the right one in the network agent, delete the network and restart the agent")
}

// owners maps each address of this host to the name of its adapter.
func owners(adapters []hnsready.Adapter) map[netip.Addr]string {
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
