package survey

import (
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// endpointScan asks HNS about some pods' endpoints. For a pod of which nothing has changed that is one call.
type endpointScan struct {
	hns     HNS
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

func (p *Pod) foundByV2(e hns.Endpoint) {
	p.V1, p.V2, p.Endpoint = "", Found, e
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
		p.foundByV2(named[i])
		return
	}
	p.V2 = Absent
	if p.V1 == Found { // an error from v1 is no sign of absence: only its list is
		p.V1 = ""
	}
}

// NeedsList reports whether v2 lacks the endpoint, and only its list can give v1's answer.
func (p Pod) NeedsList() bool { return p.V2 == Absent && p.V1 == "" && !p.NotRunning }
