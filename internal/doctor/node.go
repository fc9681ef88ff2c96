package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func agent(e exam) hnsready.Verdict {
	name := e.Gate.Needs.Agent.Process
	v := hnsready.Hold(name + " is running")
	switch missing := e.Gate.Needs.Agent.MissingParts(e.Gate.Processes.Value); {
	case !e.Gate.SeesAgent():
		return nothing
	case e.Gate.AgentIsStopped():
		v = hnsready.Warn(hnsready.Missing, name+" is not running: existing routes still work, but new nodes get none",
			"start it, and read its log for why it stopped")
	case len(missing) > 0:
		v = hnsready.Warn(hnsready.Missing, "no process of "+e.Gate.Needs.Agent.Name+" runs "+strings.Join(missing, " or "),
			"start it, and read its log for why it stopped: policies and routes to new nodes are not kept up meanwhile")
	}
	return v.Expecting(name + " is running")
}

func duplicates(e exam) hnsready.Verdict {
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
	return hnsready.Fail(hnsready.Mismatch, seen,
		"the real plugin takes whichever HNS lists first: delete the one that is left from another set-up")
}

func hostIP(e exam) hnsready.Verdict {
	bound := e.holders[e.network.ManagementIP]
	switch {
	case !e.HostIP.IsValid() || bound == "":
		return nothing
	case e.holders[e.HostIP] == bound:
		return hnsready.Hold(fmt.Sprintf("%s holds %s", bound, e.HostIP))
	}
	seen := fmt.Sprintf("the network is bound to %s (%s), but the Node's IP %s is on %s",
		bound, e.network.ManagementIP, e.HostIP, cmp.Or(e.holders[e.HostIP], "no adapter"))
	return hnsready.Warn(hnsready.Mismatch, seen, "unless pods are meant to use an adapter of their own, "+
		"name the right one to the network agent, delete the network and restart the agent")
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
