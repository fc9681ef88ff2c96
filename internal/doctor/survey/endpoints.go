package survey

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	// v1Interval is how often v1 is asked again about a pod of which nothing has changed.
	v1Interval = 5 * time.Minute
	// listPatience is for the list of all endpoints, which takes seconds on a large cluster.
	listPatience = 20 * time.Second
)

// census asks HNS about some pods. On a node where nothing has changed that is one call.
type census struct {
	*Surveyor
	err    error // the first; a pod that it concerns stays as it was
	listed bool
}

func (c *census) failed(err error) bool {
	if answer.IsSilence(err) || c.err == nil {
		c.err = err
	}
	return err != nil
}

// goesOn is false once a query has got no answer, as the next would only queue behind it.
func (c *census) goesOn() bool { return !answer.IsSilence(c.err) }

func (p *Pod) foundByV1(e hns.Endpoint) {
	p.V1, p.Endpoint, p.askedV1 = Found, e, time.Now()
	if p.V2 == Absent {
		p.V2 = ""
	}
}

func (p *Pod) foundByV2(id string) {
	if p.V1 == Absent || p.Endpoint.ID != id {
		p.V1, p.Endpoint, p.askedV1 = "", hns.Endpoint{ID: id}, time.Time{}
	}
	p.V2, p.wasSeenByV2 = Found, true
}

// askV2 asks by name only about the pods that are new, or whose endpoint is not among the local ones.
func (c *census) askV2(ctx context.Context, pods []Pod) {
	local := map[string]bool{}
	if !c.listed && len(pods) > 1 && slices.ContainsFunc(pods, func(p Pod) bool { return p.V2 == Found }) {
		ids, err := askHNS(ctx, c.Surveyor, c.Patience, c.Machine.LocalEndpointIDs)
		if answer.IsSilence(err) {
			c.failed(err)
		}
		for _, id := range ids {
			local[id] = true
		}
	}
	for i := 0; i < len(pods) && c.goesOn(); i++ {
		p := &pods[i]
		if local[p.Endpoint.ID] {
			p.foundByV2(p.Endpoint.ID)
			continue
		} else if c.listed && p.V1 == Found {
			continue
		}
		ids, err := askHNS(ctx, c.Surveyor, c.Patience, func(ctx context.Context) ([]string, error) {
			return c.Machine.EndpointIDs(ctx, p.Sandbox+"_"+p.Network)
		})
		switch {
		case c.failed(err):
		case len(ids) > 0:
			p.foundByV2(ids[0])
		default:
			p.V2 = Absent
		}
	}
}

// askV1 asks by ID: for a second opinion on an endpoint that v2 misses, and now and then for its state.
func (c *census) askV1(ctx context.Context, pods []Pod) {
	for i := 0; i < len(pods) && c.goesOn() && !c.listed; i++ {
		p := &pods[i]
		isDue := p.V2 == Absent && p.V1 != Absent || time.Since(p.askedV1) > v1Interval ||
			p.V1 == Found && p.Endpoint.OddState() != "" && time.Since(p.askedV1) > slowInterval
		if p.Endpoint.ID == "" || !isDue {
			continue
		}
		e, err := askHNS(ctx, c.Surveyor, c.Patience, func(ctx context.Context) (hns.Endpoint, error) {
			return c.Machine.Endpoint(ctx, p.Endpoint.ID)
		})
		switch {
		case err == nil:
			p.foundByV1(e)
		case answer.IsSilence(err):
			c.failed(err)
		case p.V2 == Found: // only its state is unknown
			p.askedV1 = time.Now()
		case errors.Is(err, hns.ErrNotFound) && p.wasSeenByV2: // otherwise it may be there under another ID
			p.V1, p.askedV1 = Absent, time.Now()
		case p.V1 == Found:
			p.V1 = ""
		}
	}
}

// listForTheRest makes the list if v2 misses an endpoint, and v1 has not been heard on it lately.
func (c *census) listForTheRest(ctx context.Context, pods []Pod) {
	needsList := func(p Pod) bool {
		return p.V2 == Absent && !p.NotRunning && (p.V1 == "" || time.Since(p.askedV1) > v1Interval)
	}
	if !c.listed && c.goesOn() && slices.ContainsFunc(pods, needsList) {
		c.listV1(ctx, pods)
	}
}

// listV1 goes by the sandbox or its namespace, never by the address: a new
// network hands a lost pod's address to another pod.
func (c *census) listV1(ctx context.Context, pods []Pod) {
	endpoints, err := askHNS(ctx, c.Surveyor, listPatience, c.Machine.ListEndpoints)
	c.listed = true
	if c.failed(err) {
		return
	}
	index := indexOf(endpoints)
	for i := range pods {
		p := &pods[i]
		e, found := index.endpointOf(*p)
		p.AddressTaken, p.Shadowed = !found && index.local[p.Address], c.Thorough && index.remote[p.Address]
		if found {
			p.foundByV1(e)
			p.MissingSince = time.Time{}
		} else if p.V2 != Found {
			p.V1, p.askedV1 = Absent, time.Now()
		}
	}
}

// findNetworks asks both APIs if an endpoint is on a network that the look has not shown.
func (c *census) findNetworks(ctx context.Context, pods []Pod, shown []hnsready.Network) {
	exists := map[string]bool{"": true}
	for _, n := range shown {
		exists[n.ID] = true
	}
	isAstray := func(p Pod) bool { return (p.V1 == Found || p.V2 == Found) && !exists[p.Endpoint.NetworkID] }
	if slices.ContainsFunc(pods, isAstray) {
		listed, errV1 := askHNS(ctx, c.Surveyor, c.Patience, c.Machine.ListNetworks)
		ids, errV2 := askHNS(ctx, c.Surveyor, c.Patience, func(ctx context.Context) ([]string, error) {
			return c.Machine.NetworkIDs(ctx, "")
		})
		if c.failed(cmp.Or(errV1, errV2)) {
			return
		}
		for _, n := range listed {
			ids = append(ids, n.ID)
		}
		for _, id := range ids {
			exists[id] = true
		}
	}
	for i := range pods {
		pods[i].NetworkIsGone = isAstray(pods[i])
	}
}

// endpointIndex is v1's list of all endpoints.
type endpointIndex struct {
	byOwner       map[string]hns.Endpoint // by sandbox, and by namespace
	local, remote map[netip.Addr]bool
}

func indexOf(endpoints []hns.Endpoint) endpointIndex {
	index := endpointIndex{map[string]hns.Endpoint{}, map[netip.Addr]bool{}, map[netip.Addr]bool{}}
	for _, e := range endpoints {
		if e.Remote {
			index.remote[e.IP] = e.IP.IsValid()
			continue
		}
		index.local[e.IP] = e.IP.IsValid()
		// The name is <sandbox>_<config name>, and either may have an underscore of its own.
		for i, c := range e.Name {
			if c == '_' {
				index.byOwner[e.Name[:i]] = e
			}
		}
		if e.Namespace != "" {
			index.byOwner[e.Namespace] = e
		}
	}
	return index
}

func (index endpointIndex) endpointOf(p Pod) (hns.Endpoint, bool) {
	e := cmp.Or(index.byOwner[p.Sandbox], index.byOwner[p.NetNS])
	return e, e != hns.Endpoint{}
}
