package survey

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// endpointScan asks HNS about some pods' endpoints. For a pod of which nothing has changed that is one call.
type endpointScan struct {
	hns hns.API
	// timeout is for each query about one pod.
	timeout time.Duration
	// err is a timeout if there was one, and otherwise the first error. A pod that it concerns stays as it was.
	err error
}

func (s *endpointScan) noteError(err error) {
	if s.err == nil || answer.IsSilence(err) {
		s.err = err
	}
}

// timedOut reports whether a query has got no answer. The next would only queue behind it.
func (s *endpointScan) timedOut() bool { return answer.IsSilence(s.err) }

func (p *Pod) foundByV1(e hns.Endpoint) {
	p.V1 = Found
	p.Endpoint = e
	if p.V2 == Absent {
		p.V2 = notKnown
	}
}

// ask asks v1 for the endpoint's remembered ID, and only if that fails asks v2 for its name.
func (s *endpointScan) ask(ctx context.Context, p *Pod) {
	if p.Endpoint.ID != "" {
		e, err := answer.Limited(ctx, s.timeout, func(ctx context.Context) (hns.Endpoint, error) {
			return s.hns.Endpoint(ctx, p.Endpoint.ID)
		})
		if err == nil {
			p.foundByV1(e)
			return
		}
		if answer.IsSilence(err) {
			s.noteError(err)
			return
		}
	}

	named, err := answer.Limited(ctx, s.timeout, func(ctx context.Context) ([]hns.Endpoint, error) {
		return s.hns.EndpointsNamed(ctx, hns.PodEndpointName(p.Sandbox, p.Network))
	})
	if err != nil {
		s.noteError(err)
		return
	}
	if i := slices.IndexFunc(named, func(e hns.Endpoint) bool { return !e.Remote }); i >= 0 {
		p.V1 = notKnown
		p.V2 = Found
		p.Endpoint = named[i]
		return
	}
	p.V2 = Absent
	// v1 has given an error, which is no sign of absence. Only its list can show that.
	if p.V1 == Found {
		p.V1 = notKnown
	}
}

// NeedsList reports whether v2 lacks the endpoint of a running pod, and v1's list has yet to confirm that.
func (p Pod) NeedsList() bool { return p.V2 == Absent && p.V1 == notKnown && !p.NotRunning }

// listTimeout is for a long list, such as that of all endpoints, which takes seconds on a large cluster.
const listTimeout = 20 * time.Second

// endpointList is an index of v1's list of all endpoints.
type endpointList struct {
	// byOwner has each local endpoint under its sandbox, and under its network namespace.
	byOwner map[string]hns.Endpoint
	// local and remote have the addresses of the endpoints of each kind.
	local, remote map[netip.Addr]bool
}

// list returns v1's list, or nil if HNS gives none.
func (s *endpointScan) list(ctx context.Context) *endpointList {
	if s.timedOut() {
		return nil
	}
	endpoints, err := answer.Limited(ctx, listTimeout, s.hns.ListEndpoints)
	if err != nil {
		s.noteError(err)
		return nil
	}
	list := &endpointList{
		byOwner: map[string]hns.Endpoint{},
		local:   map[netip.Addr]bool{},
		remote:  map[netip.Addr]bool{},
	}
	for _, e := range endpoints {
		list.add(e)
	}
	return list
}

func (list *endpointList) add(e hns.Endpoint) {
	if e.Remote {
		list.remote[e.IP] = e.IP.IsValid()
		return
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

// lookUp sets what the list says of a pod. It goes by the sandbox or its namespace, and never
// by the address, because a new network gives a lost pod's address to another pod.
func (list *endpointList) lookUp(p *Pod) {
	e, found := list.byOwner[p.Sandbox]
	if !found {
		e, found = list.byOwner[p.NetNS]
	}
	if found {
		p.foundByV1(e)
		p.AddressTaken = false
		p.MissingSince = time.Time{}
		return
	}
	p.AddressTaken = list.local[p.Address]
	if p.V2 != Found {
		p.V1 = Absent
	}
}

// findLink sets which of the pod's links on a Linux host is not among the given ones.
func (p *Pod) findLink(links []hnsready.Adapter) {
	p.MissingLink = ""
	for _, name := range p.HostLinks {
		if !slices.ContainsFunc(links, func(link hnsready.Adapter) bool { return link.Name == name }) {
			p.MissingLink = name
			return
		}
	}
}
