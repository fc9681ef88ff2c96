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
	timeout time.Duration

	// busy has a value while a pod is being rechecked, and so guards the fields below. It is
	// not a mutex, because virtual time in tests stands still while a goroutine waits for one.
	busy        chan struct{}
	list        *endpointList
	listedAt    time.Time
	listExpires time.Time
}

// NewRechecker returns a Rechecker that gives each query about a pod this long.
func NewRechecker(m Machine, timeout time.Duration) *Rechecker {
	return &Rechecker{machine: m, timeout: timeout, busy: make(chan struct{}, 1)}
}

// Recheck returns the pod as HNS shows it now, and the error of any query that failed.
// Of what HNS said before, only the endpoint's ID is used.
func (r *Rechecker) Recheck(ctx context.Context, old Pod) (Pod, error) {
	p := Pod{Record: old.Record, Endpoint: hns.Endpoint{ID: old.Endpoint.ID}}
	if !r.machine.HasHNS() {
		links, err := answer.Limited(ctx, r.timeout, r.machine.Adapters)
		if err != nil {
			return p, err
		}
		p.findLink(links)
		return p, nil
	}

	r.busy <- struct{}{}
	defer func() { <-r.busy }()
	scan := endpointScan{hns: r.machine, timeout: r.timeout}
	scan.ask(ctx, &p)
	if !p.NeedsList() {
		return p, scan.err
	}
	if !r.hasListSince(old.MissingSince) {
		r.listedAt = time.Now()
		r.list = scan.list(ctx)
		r.listExpires = time.Now().Add(listReuseFactor * time.Since(r.listedAt))
	}
	if r.list != nil {
		r.list.lookUp(&p)
	}
	return p, scan.err
}

// hasListSince reports whether the last list can be reused for a pod that went missing at this time.
// A list from before then proves nothing about it.
func (r *Rechecker) hasListSince(missingSince time.Time) bool {
	return r.list != nil && time.Now().Before(r.listExpires) && !r.listedAt.Before(missingSince)
}
