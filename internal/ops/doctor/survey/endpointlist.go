package survey

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// listTimeout is for the list of all endpoints, which takes seconds on a large cluster.
const listTimeout = 20 * time.Second

// endpointList is v1's list of all endpoints.
type endpointList struct {
	byOwner       map[string]hns.Endpoint // by sandbox, and by namespace
	local, remote map[netip.Addr]bool
}

// list returns nil if HNS gives none.
func (s *endpointScan) list(ctx context.Context) *endpointList {
	if s.timedOut() {
		return nil
	}
	endpoints, err := answer.Limited(ctx, listTimeout, s.hns.ListEndpoints)
	if s.failed(err) {
		return nil
	}
	list := &endpointList{map[string]hns.Endpoint{}, map[netip.Addr]bool{}, map[netip.Addr]bool{}}
	for _, e := range endpoints {
		if e.Remote {
			list.remote[e.IP] = e.IP.IsValid()
			continue
		}
		list.local[e.IP] = e.IP.IsValid()
		// The name is <sandbox>_<config name>, and either may have an underscore of its own.
		for i, c := range e.Name {
			if c == '_' {
				list.byOwner[e.Name[:i]] = e
			}
		}
		if e.Namespace != "" {
			list.byOwner[e.Namespace] = e
		}
	}
	return list
}

// lookUp goes by the sandbox or its namespace, never by the address: a new
// network gives a lost pod's address to another pod.
func (list *endpointList) lookUp(p *Pod) {
	e := cmp.Or(list.byOwner[p.Sandbox], list.byOwner[p.NetNS])
	found := e != hns.Endpoint{}
	p.AddressTaken = !found && list.local[p.Address]
	if found {
		p.foundByV1(e)
		p.MissingSince = time.Time{}
	} else if p.V2 != Found {
		p.V1 = Absent
	}
}
