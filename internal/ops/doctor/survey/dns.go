package survey

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
)

const (
	// maxServers bounds the questions. A cluster has one DNS address, and two while that is being changed.
	maxServers = 3
	// missesApart is how far apart the watcher's two misses must be. kube-proxy makes a load balancer
	// again whenever its backends change, and a boot's first pod often comes before it.
	missesApart = 15 * time.Second
)

// DNS is what serves the pods that use the cluster's.
type DNS struct {
	Servers  []netip.Addr    `json:",omitzero"`
	IsServed answer.Of[bool] // any of them
	// MayBeNoService is for servers that are not served, and of which nothing shows that they should be.
	// kubelet's clusterDNS can be any address.
	MayBeNoService bool `json:",omitzero"`
	// ProxyRuns is only in some saved nodes. See [DaemonsOf].
	ProxyRuns answer.Of[bool] `json:",omitzero"`
}

func dnsServers(n Node) (servers []netip.Addr) {
	onHost := map[netip.Addr]bool{}
	for _, adapter := range n.Gate.Network.Adapters.Value {
		for _, a := range adapter.Addrs {
			onHost[a.IP] = true
		}
	}
	for _, p := range n.Pods.List {
		// A cache on the node itself needs no load balancer.
		if ip := p.ClusterDNS; ip.IsGlobalUnicast() && !onHost[ip] && !p.NotRunning && !slices.Contains(servers, ip) {
			servers = append(servers, ip)
		}
	}
	slices.SortFunc(servers, netip.Addr.Compare)
	return servers
}

func (s *Surveyor) readDNS(ctx context.Context, n Node, serviceRanges []netip.Prefix) DNS {
	servers, last := dnsServers(n), s.last.DNS
	if !n.Gate.HasHNS || len(servers) == 0 || len(servers) > maxServers {
		return DNS{}
	}
	isKnown := slices.Equal(servers, last.Servers) && last.IsServed.Asked
	isHNSAway := n.Gate.Network.Networks.Fault != nil || n.Pods.Fault.Has(answer.Silence)
	if isHNSAway || isKnown && time.Since(s.askedDNS) < s.dnsInterval() {
		return last
	}
	s.askedDNS = time.Now()
	dns := s.askDNS(ctx, servers, serviceRanges)
	s.spent += time.Since(s.askedDNS)
	if !dns.IsServed.Known() && isKnown {
		return last
	}
	if !dns.IsMissing() {
		s.dnsMissedAt = time.Time{}
		return dns
	}
	if s.dnsMissedAt.IsZero() {
		s.dnsMissedAt = time.Now()
	}
	if s.IsWatcher && time.Since(s.dnsMissedAt) < missesApart {
		return last
	}
	return dns
}

// IsMissing reports whether a load balancer should serve the pods' DNS, and none does.
func (d DNS) IsMissing() bool { return d.IsServed.Known() && !d.IsServed.Value && !d.MayBeNoService }

func (s *Surveyor) dnsInterval() time.Duration {
	switch {
	case !s.dnsMissedAt.IsZero(): // poll quickly until this clears
		return 0
	case s.last.DNS.MayBeNoService: // each question costs the list of all load balancers
		return rareInterval
	}
	return slowInterval
}

func (s *Surveyor) askDNS(ctx context.Context, servers []netip.Addr, serviceRanges []netip.Prefix) DNS {
	var isService bool
	isServed, err := answer.Limited(ctx, listTimeout, func(ctx context.Context) (bool, error) {
		for _, server := range servers {
			status, err := s.Machine.DNSStatus(ctx, server)
			if err != nil || status.IsServed {
				return status.IsServed, err
			}
			isRouted := slices.ContainsFunc(serviceRanges, func(r netip.Prefix) bool { return r.Contains(server) })
			isService = isService || isRouted || status.WasServed || status.NoLoadBalancers
		}
		return false, nil
	})
	mayBeNoService := err == nil && !isServed && !isService
	return DNS{Servers: servers, IsServed: answer.From(isServed, err), MayBeNoService: mayBeNoService}
}
