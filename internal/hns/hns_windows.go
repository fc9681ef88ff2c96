package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// HNS has two APIs. v1 lists everything in one call, and v2 takes three for one
// object, so v1 is asked first. Neither is known to show all that the other does on
// every Windows build, so v2 is asked too before a network or an endpoint counts as absent.

// hcn lists IDs and then opens each, so a query fails if one of them is deleted
// in between. The next query sees the new state.
const triesPerQuery = 3

var (
	hnsSlot     = make(answer.Slot, 1)
	errVanished = errors.New("what it lists is gone before it can be opened")
	errNoID     = errors.New("its answer makes no sense: a network has no ID")
)

// Networks implements [Machine].
func (m Client) Networks(ctx context.Context, name string) ([]Network, error) {
	listed, errV1 := m.ListNetworks(ctx)
	if answer.IsSilence(errV1) || slices.ContainsFunc(listed, func(n Network) bool { return n.Name == name && n.ManagementIP.IsValid() && n.Subnets != nil }) {
		return listed, errV1
	}
	named, err := answer.InSlot(ctx, hnsSlot, func() ([]Network, error) { return networksV2(name) })
	if err != nil && errV1 == nil {
		return listed, nil
	}
	others := slices.DeleteFunc(listed, func(n Network) bool {
		return slices.ContainsFunc(named, func(newer Network) bool { return newer.ID == n.ID })
	})
	return append(named, others...), err
}

// Endpoints implements [Machine].
func (m Client) Endpoints(ctx context.Context, name string) ([]Endpoint, error) {
	listed, errV1 := m.ListEndpoints(ctx)
	listed = slices.DeleteFunc(listed, func(e Endpoint) bool { return e.Name != name })
	if answer.IsSilence(errV1) || len(listed) > 0 {
		return listed, errV1
	}
	named, err := answer.InSlot(ctx, hnsSlot, func() (endpoints []Endpoint, err error) {
		found, err := queryV2("Name", name, hcn.ListEndpointsQuery)
		for _, e := range found {
			endpoints = append(endpoints, Endpoint{Name: e.Name, NetworkID: strings.ToLower(e.HostComputeNetwork)})
		}
		return endpoints, err
	})
	if errV1 == nil {
		return named, nil
	}
	return named, err
}

// ListNetworks implements [Machine].
func (Client) ListNetworks(ctx context.Context) ([]Network, error) {
	return answer.InSlot(ctx, hnsSlot, func() (networks []Network, err error) {
		found, err := hcsshim.HNSListNetworkRequest("GET", "", "")
		for _, n := range found {
			if n.Id == "" {
				return nil, errNoID
			}
			network := newNetwork(n.Id, n.Name, n.Type)
			network.ManagementIP, _ = netip.ParseAddr(n.ManagementIP) // empty until it is assigned
			for _, subnet := range n.Subnets {
				network.addSubnet(subnet.AddressPrefix)
			}
			networks = append(networks, network)
		}
		return networks, classify(err)
	})
}

// ListEndpoints implements [Machine].
func (Client) ListEndpoints(ctx context.Context) ([]Endpoint, error) {
	return answer.InSlot(ctx, hnsSlot, func() ([]Endpoint, error) {
		found, err := hcsshim.HNSListEndpointRequest()
		endpoints := make([]Endpoint, len(found))
		for i, e := range found {
			ip, _ := netip.AddrFromSlice(e.IPAddress)
			endpoints[i] = Endpoint{Name: e.Name, NetworkID: strings.ToLower(e.VirtualNetwork), IP: ip.Unmap(), Remote: e.IsRemoteEndpoint}
			if e.Namespace != nil {
				endpoints[i].Namespace = strings.ToLower(e.Namespace.ID)
			}
		}
		return endpoints, classify(err)
	})
}

// Routing implements [Machine].
func (Client) Routing(ctx context.Context, networkID string) (Routing, error) {
	return answer.InSlot(ctx, hnsSlot, func() (r Routing, err error) {
		found, err := queryV2("ID", networkID, hcn.ListNetworksQuery)
		if err != nil || len(found) == 0 {
			return r, cmp.Or(err, errVanished)
		}
		for _, policy := range found[0].Policies {
			var route hcn.RemoteSubnetRoutePolicySetting
			if policy.Type == hcn.RemoteSubnetRoute && json.Unmarshal(policy.Settings, &route) == nil {
				subnet, _ := netip.ParsePrefix(route.DestinationPrefix)
				node, _ := netip.ParseAddr(route.ProviderAddress)
				r.Routes = append(r.Routes, Route{subnet.Masked(), node, uint32(route.IsolationId)})
			}
		}
		r.VNI = vniOf(found[0].Ipams)
		return r, nil
	})
}

func vniOf(ipams []hcn.Ipam) uint32 {
	for _, ipam := range ipams {
		for _, subnet := range ipam.Subnets {
			for _, raw := range subnet.Policies {
				var policy struct {
					Type     hcn.SubnetPolicyType
					Settings hcn.VsidPolicySetting
				}
				if json.Unmarshal(raw, &policy) == nil && policy.Type == hcn.VSID {
					return policy.Settings.IsolationId
				}
			}
		}
	}
	return 0
}

func networksV2(name string) (networks []Network, err error) {
	found, err := queryV2("Name", name, hcn.ListNetworksQuery)
	for _, n := range found {
		if n.Id == "" {
			return nil, errNoID
		}
		network := newNetwork(n.Id, n.Name, string(n.Type))
		for _, ipam := range n.Ipams {
			for _, subnet := range ipam.Subnets {
				network.addSubnet(subnet.IpAddressPrefix)
			}
		}
		for _, policy := range n.Policies {
			// RemoteSubnetRoute policies have a ProviderAddress too: another node's.
			var settings hcn.ProviderAddressEndpointPolicySetting
			if policy.Type == hcn.ProviderAddress && !network.ManagementIP.IsValid() && json.Unmarshal(policy.Settings, &settings) == nil {
				network.ManagementIP, _ = netip.ParseAddr(settings.ProviderAddress)
			}
		}
		networks = append(networks, network)
	}
	return networks, err
}

// newNetwork evens out the letter case, in which the two APIs differ.
func newNetwork(id, name, kind string) Network {
	for _, usual := range []string{"Overlay", "L2Bridge", "L2Tunnel", "NAT"} {
		if strings.EqualFold(kind, usual) {
			kind = usual
		}
	}
	return Network{ID: strings.ToLower(id), Name: name, Type: kind}
}

func (n *Network) addSubnet(cidr string) {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		n.Subnets = append(n.Subnets, prefix)
	}
}

// queryV2 stands in for hcn's Get...By... functions, which return only the first hit,
// whatever its name.
func queryV2[T any](field, value string, list func(hcn.HostComputeQuery) ([]T, error)) (found []T, err error) {
	filter, err := json.Marshal(map[string]string{field: value})
	if err != nil {
		return nil, err
	}
	for range triesPerQuery {
		found, err = list(hcn.HostComputeQuery{SchemaVersion: hcn.V2SchemaVersion(), Filter: string(filter)})
		err = classify(err)
		if !errors.Is(err, errVanished) {
			break
		}
	}
	return found, err
}

// classify goes by code, because Windows localizes the texts.
func classify(err error) error {
	if err == nil {
		return nil
	}
	var code windows.Errno
	if v2, ok := errors.AsType[*hcn.HcnError](err); ok {
		code, _ = errors.AsType[windows.Errno](v2.Err)
	} else if v1, ok := errors.AsType[*hcsshim.HcsError](err); ok {
		code, _ = errors.AsType[windows.Errno](v1.Err)
	} else {
		return fmt.Errorf("its answer makes no sense: %w", err)
	}
	switch code {
	case windows.ERROR_ACCESS_DENIED:
		err = ErrAccessDenied
	case windows.RPC_S_UNKNOWN_IF, windows.RPC_S_SERVER_UNAVAILABLE, windows.EPT_S_NOT_REGISTERED,
		windows.ERROR_SERVICE_DOES_NOT_EXIST, windows.ERROR_SERVICE_NOT_ACTIVE:
		err = ErrDown
	case windows.ERROR_NOT_FOUND, windows.Errno(windows.HCN_E_NETWORK_NOT_FOUND), windows.Errno(windows.HCN_E_ENDPOINT_NOT_FOUND):
		err = errVanished
	default:
		return err
	}
	return fmt.Errorf("%w (%#x)", err, uint32(code))
}
