package survey

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/hns"
)

// maxServers bounds the questions. A cluster has one DNS address, and two while that is being changed.
const maxServers = 3

// DNS is what serves the pods that use the cluster's.
type DNS struct {
	Servers   []netip.Addr    `json:",omitzero"`
	IsServed  answer.Of[bool] // any of them
	ProxyRuns answer.Of[bool] // asked only if none is
}

func (s *Surveyor) readDNS(ctx context.Context, n Node) (dns DNS) {
	onHost := map[netip.Addr]bool{}
	for _, adapter := range n.Gate.Network.Adapters.Value {
		for _, a := range adapter.Addrs {
			onHost[a.IP] = true
		}
	}
	for _, p := range n.Pods.List {
		// A cache on the node itself needs no load balancer.
		if ip := p.ClusterDNS; ip.IsGlobalUnicast() && !onHost[ip] && !p.NotRunning && !slices.Contains(dns.Servers, ip) {
			dns.Servers = append(dns.Servers, ip)
		}
	}
	if !n.Gate.HasHNS || len(dns.Servers) == 0 || len(dns.Servers) > maxServers {
		return DNS{}
	}
	slices.SortFunc(dns.Servers, netip.Addr.Compare)
	isKnown := slices.Equal(dns.Servers, s.last.DNS.Servers) && s.last.DNS.IsServed.Asked
	isHNSAway := n.Gate.Network.Networks.Fault != nil || n.Pods.Fault.Has(answer.Silence)
	if isHNSAway || isKnown && time.Since(s.askedDNS) < slowInterval {
		return s.last.DNS
	}
	s.askedDNS = time.Now()
	dns.IsServed = answer.From(askHNS(ctx, s, listTimeout, func(ctx context.Context) (served bool, err error) {
		for i := 0; i < len(dns.Servers) && !served && err == nil; i++ {
			var status hns.DNSStatus
			status, err = s.Machine.DNSStatus(ctx, dns.Servers[i])
			served = status.IsServed
		}
		return served, err
	}))
	if !dns.IsServed.Known() && isKnown {
		return s.last.DNS
	}
	if !dns.IsServed.Value {
		proxies, err := s.Machine.Processes("kube-proxy*")
		dns.ProxyRuns = answer.From(len(proxies) > 0, err)
	}
	return dns
}
