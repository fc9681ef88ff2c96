package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/daemon"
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
	return hnsready.Fail(hnsready.Mismatch, seen,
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
		return hnsready.Pass(fmt.Sprintf("%s has %s", bound, e.HostIP))
	}
	seen := fmt.Sprintf("the network is bound to %s (%s), but the Node's IP %s is on %s",
		bound, e.network.ManagementIP, e.HostIP, cmp.Or(e.owners[e.HostIP], "no adapter"))
	return gate.Warn(hnsready.Mismatch, seen, "unless pods are meant to use an adapter of their own, "+
		"configure the right one in the network agent, delete the network and restart the agent")
}

// owners maps each address of this host to the name of its adapter. If two have it, one that is up counts.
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

func dns(e input) hnsready.Verdict {
	servers := strings.Trim(fmt.Sprint(e.DNS.Servers), "[]")
	served := e.DNS.IsServed
	switch {
	case !served.Asked:
		return nothing
	case served.Fault != nil:
		return unknown("the load balancers cannot be read: " + served.Fault.Text)
	case served.Value:
		return hnsready.Pass("a load balancer serves " + servers)
	case e.DNS.MayBeNoService:
		seen := "no load balancer serves " + servers + ", the pods' DNS server, but that may not be a Service's address"
		return hnsready.Verdict{Reason: hnsready.NotChecked, Seen: seen}
	}
	remedy := "see that kube-proxy runs, or restart it"
	for _, proxy := range e.withRole(daemon.ProgramsServices) {
		remedy = "kube-proxy is running: if it has not just started, restart it"
		if proxy.IsMissing {
			remedy = "kube-proxy is not running: start it"
		}
	}
	return hnsready.Fail(hnsready.Missing, "no load balancer serves "+servers+", the pods' DNS server",
		remedy+"; after a restart it can take many minutes to make all load balancers again")
}

// longestADD is more than kubelet gives a sandbox.
const longestADD = 5 * time.Minute

func leases(e input) hnsready.Verdict {
	store := e.Leases
	isTaken := map[netip.Addr]bool{}
	leaked := 0
	for _, lease := range store.List {
		isTaken[lease.Address] = true
		isOfDeadSandbox := lease.Sandbox != "" && !lease.IsInUse
		// A pod in the middle of its ADD has a lease, but no record yet.
		mayBeStarting := store.At.Sub(lease.Written).Abs() <= longestADD
		if isOfDeadSandbox && !mayBeStarting {
			leaked++
		}
	}
	seen := fmt.Sprintf("dead sandboxes have %d of the leases in %s", leaked, store.Dir)
	remedy := "each file in that folder starts with a sandbox ID: delete the file if crictl pods does not list that ID, " +
		"and keep any file without an ID, which is kube-proxy's"
	isFull := len(isTaken) > 0 && !store.HasFree(isTaken)
	switch {
	case isFull && leaked == 0:
		return hnsready.Fail(hnsready.Missing, fmt.Sprintf("no address is free: %s has %d leases", store.Dir, len(isTaken)),
			"run fewer pods on this node, or give it a larger subnet")
	case isFull:
		return hnsready.Fail(hnsready.Missing, "no address is free: "+seen, remedy)
	case leaked > 0:
		return gate.Warn(Risky, seen, remedy)
	}
	return nothing
}
