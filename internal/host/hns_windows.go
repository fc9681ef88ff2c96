package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"
)

// hcn lists IDs and then opens each, so a query fails if one of them is deleted
// in between. The next query sees the new state.
const triesPerQuery = 3

var (
	hnsSlot     = make(querySlot, 1)
	errVanished = errors.New("what it lists is gone before it can be opened")
)

// Networks implements [Machine].
func (Local) Networks(ctx context.Context, name string) ([]Network, error) {
	return inSlot(ctx, hnsSlot, func() ([]Network, error) {
		found, err := queryByName(name, hcn.ListNetworksQuery)
		if err != nil {
			return nil, err
		}
		networks := make([]Network, len(found))
		for i := range found {
			if networks[i], err = convert(&found[i]); err != nil {
				return nil, err
			}
		}
		return networks, nil
	})
}

// Endpoints implements [Machine].
func (Local) Endpoints(ctx context.Context, name string) ([]Endpoint, error) {
	return inSlot(ctx, hnsSlot, func() ([]Endpoint, error) {
		found, err := queryByName(name, hcn.ListEndpointsQuery)
		endpoints := make([]Endpoint, len(found))
		for i, e := range found {
			endpoints[i] = Endpoint{Name: e.Name, NetworkID: e.HostComputeNetwork}
		}
		return endpoints, err
	})
}

// queryByName stands in for hcn's Get...ByName, which return only the first hit,
// whatever its name.
func queryByName[T any](name string, list func(hcn.HostComputeQuery) ([]T, error)) (found []T, err error) {
	filter, err := json.Marshal(map[string]string{"Name": name})
	if err != nil {
		return nil, err
	}
	for range triesPerQuery {
		found, err = list(hcn.HostComputeQuery{SchemaVersion: hcn.V2SchemaVersion(), Filter: string(filter)})
		if err = classify(err); !errors.Is(err, errVanished) {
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
	hcnErr, ok := errors.AsType[*hcn.HcnError](err)
	if !ok {
		return fmt.Errorf("its answer makes no sense: %w", err)
	}
	code, _ := errors.AsType[windows.Errno](hcnErr.Err)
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

func convert(n *hcn.HostComputeNetwork) (network Network, err error) {
	if n.Id == "" {
		return Network{}, errors.New("its answer makes no sense: a network has no ID")
	}
	network = Network{ID: strings.ToLower(n.Id), Name: n.Name, Type: string(n.Type)}
	for _, ipam := range n.Ipams {
		for _, subnet := range ipam.Subnets {
			if prefix, err := netip.ParsePrefix(subnet.IpAddressPrefix); err == nil {
				network.Subnets = append(network.Subnets, prefix)
			}
		}
	}
	for _, policy := range n.Policies {
		// RemoteSubnetRoute policies have a ProviderAddress too: another node's.
		var settings hcn.ProviderAddressEndpointPolicySetting
		if policy.Type == hcn.ProviderAddress && json.Unmarshal(policy.Settings, &settings) == nil {
			if network.ManagementIP, err = netip.ParseAddr(settings.ProviderAddress); err == nil {
				return network, nil
			}
		}
	}
	if network.Is(L2Bridge) {
		network.ManagementIP, err = managementIPv1(network.ID)
		return network, err
	}
	return network, nil
}

// managementIPv1 asks the older API. Whether an L2Bridge has a ProviderAddress
// policy is unconfirmed, and flannel and Calico both read this field instead.
func managementIPv1(id string) (netip.Addr, error) {
	networks, err := hcsshim.HNSListNetworkRequest("GET", "", "")
	if err != nil {
		return netip.Addr{}, fmt.Errorf("asking the v1 API for the management IP: %w", err)
	}
	var ip netip.Addr
	for _, n := range networks {
		if strings.EqualFold(n.Id, id) {
			ip, _ = netip.ParseAddr(n.ManagementIP) // empty until it is assigned
		}
	}
	return ip, nil
}
