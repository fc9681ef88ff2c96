package hns

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Endpoint is what either API says of an endpoint.
type Endpoint struct {
	ID, Name, NetworkID string
	Namespace           string     `json:",omitzero"` // the GUID of a pod's network namespace
	IP                  netip.Addr `json:",omitzero"`
	Remote              bool       `json:",omitzero"` // it stands for a pod on another node
	State               int        `json:",omitzero"` // only v1 has it
}

// Created is the state of an endpoint until its pod's first container starts.
const Created = 1

// OddState names a state that a running pod's endpoint should not have. It is empty for any other.
func (e Endpoint) OddState() string {
	return map[int]string{Created: "not attached", 4: "detached", 5: "degraded", 6: "destroyed"}[e.State]
}

// PodEndpointName is the name that the real plugins give a pod's endpoint. containernetworking/plugins
// has this function only for Windows, so the contract suite compares the two.
func PodEndpointName(sandbox, configName string) string { return sandbox + "_" + configName }

// ListEndpoints asks v1 for all endpoints. That is about 1 KB for each pod in the cluster.
func (c Client) ListEndpoints(ctx context.Context) ([]Endpoint, error) {
	return c.api().EndpointsV1(ctx)
}

// Endpoint asks v1 for one endpoint. Its error is no sign of absence: hcsshim gives
// only a localized text for a missing object, just as for any other failure.
func (c Client) Endpoint(ctx context.Context, id string) (Endpoint, error) {
	return c.api().EndpointV1(ctx, id)
}

// EndpointsNamed asks v2 for the endpoints of exactly this name.
func (c Client) EndpointsNamed(ctx context.Context, name string) ([]Endpoint, error) {
	found, err := c.api().EndpointsV2(ctx, name)
	return withName(found, name), err
}

func withName(endpoints []Endpoint, name string) []Endpoint {
	return slices.DeleteFunc(endpoints, func(e Endpoint) bool { return e.Name != name })
}

// EndpointsOn returns the endpoints of this name. It asks v1 for the cached ID, then v2 for the name, and
// then v1 for its list, and stops once it has an endpoint on the given network, or with "" on any.
func (c Client) EndpointsOn(ctx context.Context, networkID, name string) (found []Endpoint, err error) {
	cached := c.cached(name, networkID)
	if cached.ID != "" {
		switch e, err := c.Endpoint(ctx, cached.ID); {
		case answer.IsSilence(err):
			return nil, err
		case err != nil || e.Name != name:
		case e.NetworkID == networkID:
			return []Endpoint{e}, nil
		default: // v2 may show a newer one, on the network that the caller wants
			found = []Endpoint{e}
		}
	}
	hasWanted := func() bool {
		i := slices.IndexFunc(found, func(e Endpoint) bool { return networkID == "" || e.NetworkID == networkID })
		if i >= 0 {
			cached.setFound(found[i].ID)
		}
		return i >= 0
	}

	named, errV2 := c.EndpointsNamed(ctx, name)
	found = append(named, found...)
	switch {
	case answer.IsSilence(errV2):
		return nil, errV2
	case hasWanted():
		return found, nil
	case cached.wasJustListed():
		return found, Unconfirmed(errV2)
	}
	began := time.Now()
	listed, errV1 := c.ListEndpoints(ctx)
	if answer.IsSilence(errV1) || errV1 != nil && errV2 != nil {
		return nil, errV1
	}
	found = append(found, withName(listed, name)...)
	if hasWanted() {
		return found, nil
	}
	if errV1 == nil {
		cached.setAbsent(time.Since(began))
	}
	return found, Unconfirmed(cmp.Or(errV1, errV2))
}

// NetworkIDs returns that of each endpoint.
func NetworkIDs(endpoints []Endpoint) (ids []string) {
	for _, e := range endpoints {
		ids = append(ids, e.NetworkID)
	}
	return ids
}
