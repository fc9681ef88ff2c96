package hns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
)

// byName is hcn's Get...ByName, except that it returns every hit and not only the first. hcn lists the IDs
// and then opens each, which fails if one is deleted in between. The next try sees the new state.
func byName[T any](name string, list func(hcn.HostComputeQuery) ([]T, error)) (found []T, err error) {
	const tries = 3
	query := hcn.HostComputeQuery{SchemaVersion: hcn.V2SchemaVersion()}
	if name != "" {
		filter, _ := json.Marshal(map[string]string{"Name": name}) // A string always encodes.
		query.Filter = string(filter)
	}
	for range tries {
		found, err = list(query)
		if !errors.Is(classify(err), ErrNotFound) {
			break
		}
	}
	return found, err
}

// NetworksV1 lists all networks. Package hnsready has the plain value for one.
func NetworksV1(ctx context.Context) ([]hcsshim.HNSNetwork, error) {
	return Call(ctx, "GET /networks/", func() ([]hcsshim.HNSNetwork, error) {
		return hcsshim.HNSListNetworkRequest("GET", "", "")
	})
}

// NetworksV2 passes the name to HNS as a filter, and may return networks of other names too.
func NetworksV2(ctx context.Context, name string) ([]hcn.HostComputeNetwork, error) {
	return Call(ctx, "v2 networks named "+name, func() ([]hcn.HostComputeNetwork, error) {
		return byName(name, hcn.ListNetworksQuery)
	})
}

func (shim) Endpoint(ctx context.Context, id string) (Endpoint, error) {
	e, err := Call(ctx, "GET /endpoints/"+id, func() (*hcsshim.HNSEndpoint, error) {
		return hcsshim.GetHNSEndpointByID(id)
	})
	if err != nil {
		return Endpoint{}, err
	}
	if e == nil || PlainID(e.Id) != id {
		return Endpoint{}, fmt.Errorf("%w: it is about another endpoint", errNonsense)
	}
	return endpointFromV1(*e), nil
}

func (shim) ListEndpoints(ctx context.Context) ([]Endpoint, error) {
	found, err := Call(ctx, "GET /endpoints/", hcsshim.HNSListEndpointRequest)
	return convertAll(found, endpointFromV1), err
}

func (shim) EndpointsNamed(ctx context.Context, name string) ([]Endpoint, error) {
	found, err := Call(ctx, "v2 endpoints named "+name, func() ([]hcn.HostComputeEndpoint, error) {
		return byName(name, hcn.ListEndpointsQuery)
	})
	// HNS may ignore the filter.
	return withName(convertAll(found, endpointFromV2), name), err
}

func convertAll[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

// ParseAddr returns the address that text spells, or the zero address if it spells none.
func ParseAddr(text string) netip.Addr {
	ip, err := netip.ParseAddr(text)
	if err != nil {
		return netip.Addr{}
	}
	return ip
}

func endpointFromV1(from hcsshim.HNSEndpoint) Endpoint {
	ip, _ := netip.AddrFromSlice(from.IPAddress) // An endpoint without an address gets the zero one.
	e := Endpoint{
		ID:        PlainID(from.Id),
		Name:      from.Name,
		NetworkID: PlainID(from.VirtualNetwork),
		IP:        ip.Unmap(),
		Remote:    from.IsRemoteEndpoint,
		State:     int(from.State),
	}
	if from.Namespace != nil {
		e.Namespace = PlainID(from.Namespace.ID)
	}
	return e
}

func endpointFromV2(from hcn.HostComputeEndpoint) Endpoint {
	e := Endpoint{
		ID:        PlainID(from.Id),
		Name:      from.Name,
		NetworkID: PlainID(from.HostComputeNetwork),
		Namespace: PlainID(from.HostComputeNamespace),
		Remote:    from.Flags&hcn.EndpointFlagsRemoteEndpoint != 0,
	}
	if len(from.IpConfigurations) > 0 {
		e.IP = ParseAddr(from.IpConfigurations[0].IpAddress)
	}
	return e
}
