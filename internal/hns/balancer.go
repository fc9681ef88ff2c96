package hns

import (
	"context"
	"net/netip"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// LoadBalancer is one port of a Service. v1 calls it a policy list.
type LoadBalancer struct {
	ID        string
	Frontends []Frontend
}

// Frontend is where a load balancer takes traffic.
type Frontend struct {
	VIP            netip.Addr
	Protocol, Port uint16
}

func (b LoadBalancer) servesDNS(server netip.Addr) bool {
	const udp, port = 17, 53
	return slices.Contains(b.Frontends, Frontend{server, udp, port})
}

// DNSStatus is what the load balancers show of a DNS server.
type DNSStatus struct {
	IsServed        bool
	WasServed       bool // earlier in this boot
	NoLoadBalancers bool // HNS has none at all
}

// DNSStatus asks for the cached load balancer, and only then for the list, which has every port of every Service.
func (c Client) DNSStatus(ctx context.Context, server netip.Addr) (DNSStatus, error) {
	cached := c.cached("dns "+server.String(), "")
	if cached.ID != "" {
		b, err := c.api().LoadBalancerV1(ctx, cached.ID)
		if answer.IsSilence(err) || b.servesDNS(server) {
			return DNSStatus{IsServed: err == nil}, err
		}
	}
	all, err := c.api().LoadBalancersV1(ctx)
	for _, b := range all {
		if b.servesDNS(server) {
			cached.setFound(b.ID)
			return DNSStatus{IsServed: true}, nil
		}
	}
	return DNSStatus{WasServed: cached.ID != "", NoLoadBalancers: len(all) == 0}, err
}
