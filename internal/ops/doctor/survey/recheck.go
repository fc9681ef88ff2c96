package survey

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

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
