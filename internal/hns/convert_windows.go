package hns

import (
	"cmp"
	"encoding/json"
	"net/netip"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
)

// These turn hcsshim's types into plain values. An address that cannot be parsed is left zero.

func convertAll[From, To any](all []From, convert func(From) To) (converted []To) {
	for _, one := range all {
		converted = append(converted, convert(one))
	}
	return converted
}

// ParseAddr returns a zero address for a text that is none.
func ParseAddr(text string) netip.Addr {
	ip, _ := netip.ParseAddr(text)
	return ip
}

func routingFromV2(from hcn.HostComputeNetwork) (r Routing) {
	for _, policy := range from.Policies {
		// hcn's own type for this cuts the VNI to 16 bits.
		var route struct {
			DestinationPrefix, ProviderAddress string
			IsolationID                        uint32
		}
		if policy.Type == hcn.RemoteSubnetRoute && json.Unmarshal(policy.Settings, &route) == nil {
			subnet, _ := netip.ParsePrefix(route.DestinationPrefix)
			r.Routes = append(r.Routes, Route{subnet.Masked(), ParseAddr(route.ProviderAddress), route.IsolationID})
		}
	}
	for _, ipam := range from.Ipams {
		for _, subnet := range ipam.Subnets {
			for _, raw := range subnet.Policies {
				var policy struct {
					Type     hcn.SubnetPolicyType
					Settings hcn.VsidPolicySetting
				}
				if json.Unmarshal(raw, &policy) == nil && policy.Type == hcn.VSID {
					r.VNI = cmp.Or(r.VNI, policy.Settings.IsolationId)
				}
			}
		}
	}
	return r
}

func endpointFromV1(from hcsshim.HNSEndpoint) Endpoint {
	ip, _ := netip.AddrFromSlice(from.IPAddress)
	e := Endpoint{
		ID: PlainID(from.Id), Name: from.Name, NetworkID: PlainID(from.VirtualNetwork),
		IP: ip.Unmap(), Remote: from.IsRemoteEndpoint, State: int(from.State),
	}
	if from.Namespace != nil {
		e.Namespace = PlainID(from.Namespace.ID)
	}
	return e
}

func endpointFromV2(from hcn.HostComputeEndpoint) Endpoint {
	e := Endpoint{
		ID: PlainID(from.Id), Name: from.Name, NetworkID: PlainID(from.HostComputeNetwork),
		Namespace: PlainID(from.HostComputeNamespace), Remote: from.Flags&hcn.EndpointFlagsRemoteEndpoint != 0,
	}
	if len(from.IpConfigurations) > 0 {
		e.IP = ParseAddr(from.IpConfigurations[0].IpAddress)
	}
	return e
}

func loadBalancerFromV1(from hcsshim.PolicyList) LoadBalancer {
	b := LoadBalancer{ID: PlainID(from.ID)}
	for _, raw := range from.Policies {
		var policy hcsshim.ELBPolicy
		if json.Unmarshal(raw, &policy) != nil || policy.Type != hcsshim.ExternalLoadBalancer {
			continue
		}
		for _, vip := range policy.VIPs {
			b.Frontends = append(b.Frontends, Frontend{ParseAddr(vip), policy.Protocol, policy.ExternalPort})
		}
	}
	return b
}
