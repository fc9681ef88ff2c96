package survey

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// endpointScan asks HNS about some pods' endpoints. For a pod of which nothing has changed that is one call.
type endpointScan struct {
	hns     hns.API
	timeout time.Duration // of each query
	err     error         // the first; a pod that it concerns stays as it was
}

func (s *endpointScan) failed(err error) bool {
	if answer.IsSilence(err) || s.err == nil {
		s.err = err
	}
	return err != nil
}

// timedOut reports whether a query has got no answer. The next would only queue behind it.
func (s *endpointScan) timedOut() bool { return answer.IsSilence(s.err) }

func (p *Pod) foundByV1(e hns.Endpoint) {
	p.V1, p.Endpoint = Found, e
	if p.V2 == Absent {
		p.V2 = ""
	}
}

// ask asks v1 for the endpoint's remembered ID, and only if that fails v2 for its name.
func (s *endpointScan) ask(ctx context.Context, p *Pod) {
	if p.Endpoint.ID != "" {
		e, errV1 := answer.Limited(ctx, s.timeout, func(ctx context.Context) (hns.Endpoint, error) {
			return s.hns.Endpoint(ctx, p.Endpoint.ID)
		})
		if errV1 == nil {
			p.foundByV1(e)
			return
		}
		if answer.IsSilence(errV1) {
			s.failed(errV1)
			return
		}
	}
	named, err := answer.Limited(ctx, s.timeout, func(ctx context.Context) ([]hns.Endpoint, error) {
		return s.hns.EndpointsNamed(ctx, hns.PodEndpointName(p.Sandbox, p.Network))
	})
	if s.failed(err) {
		return
	}
	if i := slices.IndexFunc(named, func(e hns.Endpoint) bool { return !e.Remote }); i >= 0 {
		p.V1, p.V2, p.Endpoint = "", Found, named[i]
		return
	}
	p.V2 = Absent
	if p.V1 == Found { // an error from v1 is no sign of absence: only its list is
		p.V1 = ""
	}
}

// NeedsList reports whether v2 lacks the endpoint, and only its list can give v1's answer.
func (p Pod) NeedsList() bool { return p.V2 == Absent && p.V1 == "" && !p.NotRunning }

// listTimeout is for the list of all endpoints, which takes seconds on a large cluster.
const listTimeout = 20 * time.Second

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

const (
	// Asking about every pod takes one call each. The time from one scan to the next is this many times
	// as long as the scan took, so that scans take 2% of HNS's time.
	intervalPerScan = 50
	// maxScanInterval has a pod that is cut off named within a minute.
	maxScanInterval = 40 * time.Second
	// On a very slow HNS that yields to this limit, of 10% of its time.
	minIntervalPerScan = 10
)

// schedule spaces the scans of all pods. What a call costs inside HNS is not known, so it goes by how long they take.
type schedule struct {
	round int // a pod that was last asked about in an earlier one is due
	began time.Time
	took  time.Duration
}

func (s *schedule) isDue() bool {
	return time.Since(s.began) >= max(min(intervalPerScan*s.took, maxScanInterval), minIntervalPerScan*s.took)
}

func (s *schedule) startRound() { *s = schedule{round: s.round + 1, began: time.Now()} }

// A list of all endpoints is reused for this many times as long as it took. On a small cluster that is a moment.
// On a large one it keeps repair to 4% of HNS's time.
const listReuseFactor = 25

// Rechecker asks again what the node has of one pod. Several goroutines may use it at once.
type Rechecker struct {
	machine Machine
	timeout time.Duration // of each query

	busy        chan struct{} // has a value while a pod is being rechecked, and so guards what follows
	list        *endpointList
	listedAt    time.Time
	listExpires time.Time
}

// NewRechecker returns one that gives each query this long.
func NewRechecker(m Machine, timeout time.Duration) *Rechecker {
	return &Rechecker{machine: m, timeout: timeout, busy: make(chan struct{}, 1)}
}

// Recheck returns the pod as HNS shows it now. Of what was known before, only the endpoint's ID is used.
func (r *Rechecker) Recheck(ctx context.Context, old Pod) (Pod, error) {
	pods := []Pod{{Record: old.Record, Endpoint: hns.Endpoint{ID: old.Endpoint.ID}}}
	p := &pods[0]
	if !r.machine.HasHNS() {
		links, err := answer.Limited(ctx, r.timeout, r.machine.Adapters)
		findLinks(pods, answer.From(links, err))
		return *p, err
	}
	r.busy <- struct{}{}
	defer func() { <-r.busy }()
	scan := endpointScan{hns: r.machine, timeout: r.timeout}
	scan.ask(ctx, p)
	if p.NeedsList() {
		// A list from before the pod was found missing proves nothing about it.
		if r.list == nil || !time.Now().Before(r.listExpires) || r.listedAt.Before(old.MissingSince) {
			r.listedAt = time.Now()
			r.list = scan.list(ctx)
			r.listExpires = time.Now().Add(listReuseFactor * time.Since(r.listedAt))
		}
		if r.list != nil {
			r.list.lookUp(p)
		}
	}
	return *p, scan.err
}
