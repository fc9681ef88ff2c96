package survey

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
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
	p.V1, p.V2, p.Endpoint, p.wasSeenByV2 = "", Found, e, true
}

// ask asks v1 for the endpoint's remembered ID, and only if that fails v2 for its name.
func (s *endpointScan) ask(ctx context.Context, p *Pod) {
	var errV1 error
	if p.Endpoint.ID != "" {
		var e hns.Endpoint
		e, errV1 = answer.Limited(ctx, s.timeout, func(ctx context.Context) (hns.Endpoint, error) {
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
	// If v2 has never found the pod by name, it could not find it under a new ID either. Only v1's list would.
	if errors.Is(errV1, hns.ErrNotFound) && p.wasSeenByV2 {
		p.V1 = Absent
	} else if p.V1 == Found {
		p.V1 = ""
	}
}

// needsList reports whether v2 lacks the endpoint, and only its list can give v1's answer.
func (p Pod) needsList() bool { return p.V2 == Absent && p.V1 == "" && !p.NotRunning }

// checkNetworks asks both APIs, if an endpoint is on a network that is not among those shown.
func (s *endpointScan) checkNetworks(ctx context.Context, pods []*Pod, shown []hnsready.Network) {
	exists := map[string]bool{"": true}
	for _, n := range shown {
		exists[n.ID] = true
	}
	lacksNetwork := func(p *Pod) bool { return p.HasEndpoint() && !exists[p.Endpoint.NetworkID] }
	if slices.ContainsFunc(pods, lacksNetwork) {
		all, err := answer.Limited(ctx, s.timeout, s.hns.AllNetworks)
		if s.failed(err) {
			return
		}
		for _, n := range all {
			exists[n.ID] = true
		}
	}
	for _, p := range pods {
		p.NetworkIsGone = lacksNetwork(p)
	}
}
