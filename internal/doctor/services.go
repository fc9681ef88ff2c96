package doctor

import (
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// longestADD is more than kubelet gives a sandbox.
const longestADD = 5 * time.Minute

func dns(e exam) hnsready.Verdict {
	servers := strings.Trim(fmt.Sprint(e.DNS.Servers), "[]")
	switch served := e.DNS.IsServed; {
	case !served.Asked:
		return nothing
	case served.Fault != nil:
		return cannotTell("the load balancers cannot be read: " + served.Fault.Text)
	case served.Value:
		return hnsready.Hold("a load balancer serves " + servers)
	}
	remedy := "kube-proxy is running: if it has not just started, restart it"
	if !e.DNS.ProxyRuns.Known() {
		remedy = "see that kube-proxy runs, or restart it"
	} else if !e.DNS.ProxyRuns.Value {
		remedy = "kube-proxy is not running: start it"
	}
	return hnsready.Fail(hnsready.Missing, "no load balancer serves "+servers+", the pods' DNS server",
		remedy+"; after a restart it can take many minutes to make them all again")
}

func leases(e exam) hnsready.Verdict {
	store, isTaken, leaked := e.Leases, map[netip.Addr]bool{}, 0
	for _, lease := range store.List {
		isTaken[lease.Address] = true
		if lease.Sandbox != "" && !lease.IsInUse && store.At.Sub(lease.Written).Abs() > longestADD {
			leaked++
		}
	}
	seen := fmt.Sprintf("dead sandboxes hold %d of the leases in %s", leaked, store.Dir)
	remedy := "delete the files there whose sandbox crictl pods does not list, but for kube-proxy's; hnsgate deletes none"
	switch isFull := len(isTaken) > 0 && !store.HasFree(isTaken); {
	case isFull && leaked == 0:
		return hnsready.Fail(hnsready.Missing, fmt.Sprintf("no address is free: %s has %d leases", store.Dir, len(isTaken)),
			"run fewer pods on this node, or give it a larger subnet")
	case isFull:
		return hnsready.Fail(hnsready.Missing, "no address is free: "+seen, remedy)
	case leaked > 0:
		return hnsready.Warn(Risky, seen, remedy)
	}
	return nothing
}
