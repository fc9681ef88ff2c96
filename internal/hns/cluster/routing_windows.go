package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"

	"github.com/Microsoft/hcsshim/hcn"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// Routing returns how an overlay reaches the other nodes.
func (Client) Routing(ctx context.Context, networkID string) (Routing, error) {
	n, err := hns.Call(ctx, "v2 network "+networkID, func() (*hcn.HostComputeNetwork, error) {
		return hcn.GetNetworkByID(networkID)
	})
	if err != nil {
		return Routing{}, err
	}
	if hns.PlainID(n.Id) != networkID {
		return Routing{}, errors.New("its answer makes no sense: it is about another network")
	}
	return Routing{VNI: vniOf(n), Routes: routesOf(n)}, nil
}

// routesOf returns the network's routes to other nodes. It leaves out a policy that cannot be read.
func routesOf(network *hcn.HostComputeNetwork) []Route {
	var routes []Route
	for _, policy := range network.Policies {
		if policy.Type != hcn.RemoteSubnetRoute {
			continue
		}
		// hcn's own type for this cuts the VNI to 16 bits.
		var settings struct {
			DestinationPrefix string
			ProviderAddress   string
			IsolationID       uint32
		}
		if err := json.Unmarshal(policy.Settings, &settings); err != nil {
			continue
		}
		subnet, _ := netip.ParsePrefix(settings.DestinationPrefix) // A bad one is zero, and matches no node.
		routes = append(routes, Route{
			Subnet: subnet.Masked(),
			Node:   hns.ParseAddr(settings.ProviderAddress),
			VNI:    settings.IsolationID,
		})
	}
	return routes
}

// vniOf returns the first VNI among the network's subnets, or 0.
func vniOf(network *hcn.HostComputeNetwork) uint32 {
	for _, ipam := range network.Ipams {
		for _, subnet := range ipam.Subnets {
			for _, raw := range subnet.Policies {
				var policy struct {
					Type     hcn.SubnetPolicyType
					Settings hcn.VsidPolicySetting
				}
				err := json.Unmarshal(raw, &policy)
				if err == nil && policy.Type == hcn.VSID && policy.Settings.IsolationId != 0 {
					return policy.Settings.IsolationId
				}
			}
		}
	}
	return 0
}
