package hns

import (
	"cmp"
	"context"
	"errors"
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

// endpointDocument has the fields of both APIs.
type endpointDocument struct {
	ID, Name                           string
	VirtualNetwork, HostComputeNetwork string
	Namespace                          struct{ ID string }
	IPAddress                          string
	IsRemoteEndpoint                   bool
	State                              int
}

func (d endpointDocument) endpoint() Endpoint {
	ip, _ := netip.ParseAddr(d.IPAddress) // it need not have one
	return Endpoint{
		ID: PlainID(d.ID), Name: d.Name, NetworkID: PlainID(cmp.Or(d.VirtualNetwork, d.HostComputeNetwork)),
		Namespace: PlainID(d.Namespace.ID), IP: ip.Unmap(), Remote: d.IsRemoteEndpoint, State: d.State,
	}
}

func endpointsOf(documents []endpointDocument, err error) ([]Endpoint, error) {
	if err != nil {
		return nil, err
	}
	endpoints := make([]Endpoint, len(documents))
	for i, d := range documents {
		endpoints[i] = d.endpoint()
	}
	return endpoints, nil
}

// ListEndpoints asks v1 for all. That is about 1 KB for each pod in the cluster.
func (c Client) ListEndpoints(ctx context.Context) ([]Endpoint, error) {
	return endpointsOf(get[[]endpointDocument](ctx, c, "/endpoints/"))
}

// Endpoint asks v1 for one.
func (c Client) Endpoint(ctx context.Context, id string) (Endpoint, error) {
	d, err := get[endpointDocument](ctx, c, "/endpoints/"+id)
	if err == nil && PlainID(d.ID) != id {
		err = errors.New("its answer makes no sense: it is of another endpoint")
	}
	return d.endpoint(), err
}

// EndpointIDs asks v2 for those of this name.
func (c Client) EndpointIDs(ctx context.Context, name string) ([]string, error) {
	return c.enumerate(ctx, "Endpoint", byName(name))
}

// LocalEndpointIDs asks v2 for those that are not remote. HNS is not known to have that filter,
// and may return all, none or an error. So an ID in the answer exists, and no more follows from it.
func (c Client) LocalEndpointIDs(ctx context.Context) ([]string, error) {
	return c.enumerate(ctx, LocalEndpoints.Kind, LocalEndpoints.Arg)
}

// LocalEndpoints is that call.
var LocalEndpoints = Call{Enumerate, "Endpoint", `{"IsRemoteEndpoint":false}`}

// EndpointsOn returns the endpoints of this name. It asks for the one that was noted, then v2 by
// name, and then v1 for its list, and stops once it has one on the given network, or with "" on any.
func (c Client) EndpointsOn(ctx context.Context, networkID, name string) ([]Endpoint, error) {
	isWanted := func(e Endpoint) bool { return e.Name == name && (networkID == "" || e.NetworkID == networkID) }
	note := c.noteOn(name, networkID)
	if note.ID != "" {
		if e, err := c.Endpoint(ctx, note.ID); answer.IsSilence(err) || err == nil && isWanted(e) {
			return []Endpoint{e}, err
		}
	}
	found, err := endpointsOf(queryByName[endpointDocument](ctx, c, "Endpoint", name))
	if i := slices.IndexFunc(found, isWanted); i >= 0 {
		note.found(found[i].ID)
		return found, nil
	}
	if answer.IsSilence(err) || note.isKnownAbsent() {
		return found, err
	}

	began := time.Now()
	listed, errV1 := c.ListEndpoints(ctx)
	if errV1 != nil && !answer.IsSilence(errV1) {
		return found, err
	}
	if i := slices.IndexFunc(listed, isWanted); i >= 0 {
		note.found(listed[i].ID)
	} else if errV1 == nil {
		note.absent(time.Since(began))
	}
	return append(found, slices.DeleteFunc(listed, func(e Endpoint) bool { return e.Name != name })...), errV1
}
