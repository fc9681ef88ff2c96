package cluster

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"

	"github.com/Microsoft/hcsshim"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// DNSStatus returns whether a load balancer serves DNS at an address. It asks for the cached load balancer,
// and only then for the list, which has every port of every Service. v1 calls a load balancer a policy list.
func (c Client) DNSStatus(ctx context.Context, server netip.Addr) (DNSStatus, error) {
	key := "note dns " + server.String()
	cachedID := c.Cache.VolatileText(key)
	if cachedID != "" {
		balancer, err := hns.Call(ctx, "GET /policylists/"+cachedID, func() (*hcsshim.PolicyList, error) {
			return hcsshim.GetPolicyListByID(cachedID)
		})
		if answer.IsSilence(err) {
			return DNSStatus{}, err
		}
		if err == nil && balancer != nil && servesDNS(*balancer, server) {
			return DNSStatus{IsServed: true}, nil
		}
	}

	all, err := hns.Call(ctx, "GET /policylists/", hcsshim.HNSListPolicyListRequest)
	for _, balancer := range all {
		if servesDNS(balancer, server) {
			// If the ID cannot be stored, the next question only costs the list again.
			_ = c.Cache.SetVolatileText(key, hns.PlainID(balancer.ID))
			return DNSStatus{IsServed: true}, nil
		}
	}
	return DNSStatus{WasServed: cachedID != "", NoLoadBalancers: len(all) == 0}, err
}

func servesDNS(balancer hcsshim.PolicyList, server netip.Addr) bool {
	const (
		udp     = 17
		dnsPort = 53
	)
	for _, raw := range balancer.Policies {
		var policy hcsshim.ELBPolicy
		if err := json.Unmarshal(raw, &policy); err != nil || policy.Type != hcsshim.ExternalLoadBalancer {
			continue
		}
		if policy.Protocol == udp && policy.ExternalPort == dnsPort && slices.Contains(policy.VIPs, server.String()) {
			return true
		}
	}
	return false
}
