package doctor

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// longestADD is more than kubelet gives a sandbox.
const longestADD = 5 * time.Minute

func leases(e input) hnsready.Verdict {
	store, isTaken, leaked := e.Leases, map[netip.Addr]bool{}, 0
	for _, lease := range store.List {
		isTaken[lease.Address] = true
		if lease.Sandbox != "" && !lease.IsInUse && store.At.Sub(lease.Written).Abs() > longestADD {
			leaked++
		}
	}
	seen := fmt.Sprintf("dead sandboxes have %d of the leases in %s", leaked, store.Dir)
	remedy := "each file in that folder starts with a sandbox ID: delete the file if crictl pods does not list that ID, " +
		"and keep any file without an ID, which is kube-proxy's"
	switch isFull := len(isTaken) > 0 && !store.HasFree(isTaken); {
	case isFull && leaked == 0:
		return gate.Fail(hnsready.Missing, fmt.Sprintf("no address is free: %s has %d leases", store.Dir, len(isTaken)),
			"run fewer pods on this node, or give it a larger subnet")
	case isFull:
		return gate.Fail(hnsready.Missing, "no address is free: "+seen, remedy)
	case leaked > 0:
		return gate.Warn(Risky, seen, remedy)
	}
	return nothing
}
