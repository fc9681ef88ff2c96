package hns

import (
	"context"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// EndpointsOn returns the endpoints of this name, on whichever network they are. It asks the cheapest question
// first, and stops once it has an endpoint on the network networkID. If that is "", any network will do.
//
//  1. It asks v1 for the ID that the last search found.
//  2. It asks v2 for the name.
//  3. It asks v1 for its whole list, unless a recent list lacked the endpoint.
//
// If it finds none on that network and one API gave an error, the error wraps [ErrUnconfirmed].
func (c Client) EndpointsOn(ctx context.Context, networkID, name string) ([]Endpoint, error) {
	var found []Endpoint
	cached := c.cached(name, networkID)
	if cached.ID != "" {
		e, err := c.Endpoint(ctx, cached.ID)
		if answer.IsSilence(err) {
			return nil, err
		}
		// Any other error proves nothing, so the search goes on.
		if err == nil && e.Name == name {
			found = []Endpoint{e}
			if e.NetworkID == networkID {
				return found, nil
			}
		}
	}

	named, errV2 := c.EndpointsNamed(ctx, name)
	if answer.IsSilence(errV2) {
		return nil, errV2
	}
	found = append(named, found...)
	if e, ok := firstOn(networkID, found); ok {
		cached.setFound(e.ID)
		return found, nil
	}

	if cached.wasJustListed() {
		return found, Unconfirmed(errV2)
	}
	began := time.Now()
	listed, errV1 := c.ListEndpoints(ctx)
	bothFailed := errV1 != nil && errV2 != nil
	if answer.IsSilence(errV1) || bothFailed {
		return nil, errV1
	}
	found = append(found, withName(listed, name)...)
	if e, ok := firstOn(networkID, found); ok {
		cached.setFound(e.ID)
		return found, nil
	}
	if errV1 != nil {
		return found, Unconfirmed(errV1)
	}
	cached.setAbsent(time.Since(began))
	return found, Unconfirmed(errV2)
}

// firstOn returns the first endpoint on a network, or on any if networkID is "". ok is false if there is none.
func firstOn(networkID string, endpoints []Endpoint) (first Endpoint, ok bool) {
	for _, e := range endpoints {
		if networkID == "" || e.NetworkID == networkID {
			return e, true
		}
	}
	return Endpoint{}, false
}
