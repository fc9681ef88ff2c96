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

// DNS says whether a load balancer serves the DNS servers of the pods that use the cluster's DNS.
type DNS struct {
	Servers []netip.Addr `json:",omitzero"`
	// IsServed is true if any of the servers has a load balancer.
	IsServed answer.Of[bool]
	// MayBeNoService is true if none is served, and nothing shows that one should be.
	// kubelet's clusterDNS can be any address, and need not be a Service's.
	MayBeNoService bool `json:",omitzero"`
	// ProxyRuns is only in some saved nodes. See [DaemonsOf].
	ProxyRuns answer.Of[bool] `json:",omitzero"`
}

// IsMissing reports whether a load balancer should serve the pods' DNS, and none does.
func (d DNS) IsMissing() bool { return d.IsServed.Known() && !d.IsServed.Value && !d.MayBeNoService }

// dnsServers returns the running pods' DNS servers, sorted.
// It leaves out a cache on the node itself, which needs no load balancer.
func dnsServers(n Node) []netip.Addr {
	onHost := map[netip.Addr]bool{}
	for _, adapter := range n.Gate.Network.Adapters.Value {
		for _, a := range adapter.Addrs {
			onHost[a.IP] = true
		}
	}
	var servers []netip.Addr
	for _, p := range n.Pods.List {
		if !p.NotRunning && p.ClusterDNS.IsGlobalUnicast() && !onHost[p.ClusterDNS] {
			servers = append(servers, p.ClusterDNS)
		}
	}
	slices.SortFunc(servers, netip.Addr.Compare)
	return slices.Compact(servers)
}

// readDNS returns the last result unless a new one is due, and is certain.
func (s *Surveyor) readDNS(ctx context.Context, n Node, serviceRanges []netip.Prefix) DNS {
	servers := dnsServers(n)
	if !n.Gate.HasHNS || len(servers) == 0 || len(servers) > maxServers {
		return DNS{}
	}
	last := s.last.DNS
	isHNSAway := n.Gate.Network.Networks.Fault != nil || n.Pods.Fault.Has(answer.Silence)
	if isHNSAway {
		return last
	}
	wasAsked := slices.Equal(servers, last.Servers) && last.IsServed.Asked
	if wasAsked && time.Since(s.askedDNS) < s.dnsInterval() {
		return last
	}

	s.askedDNS = time.Now()
	dns := s.askDNS(ctx, servers, serviceRanges)
	s.spent += time.Since(s.askedDNS)
	if wasAsked && !dns.IsServed.Known() {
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

func (s *Surveyor) dnsInterval() time.Duration {
	switch {
	case !s.dnsMissedAt.IsZero():
		// Ask at every survey until the load balancer is back.
		return 0
	case s.last.DNS.MayBeNoService:
		// Each such question costs the list of all load balancers.
		return rareInterval
	}
	return slowInterval
}

func (s *Surveyor) askDNS(ctx context.Context, servers []netip.Addr, serviceRanges []netip.Prefix) DNS {
	shouldBeServed := false
	isServed, err := answer.Limited(ctx, listTimeout, func(ctx context.Context) (bool, error) {
		for _, server := range servers {
			status, err := s.Machine.DNSStatus(ctx, server)
			if err != nil || status.IsServed {
				return status.IsServed, err
			}
			isOfService := slices.ContainsFunc(serviceRanges, func(r netip.Prefix) bool { return r.Contains(server) })
			if isOfService || status.WasServed || status.NoLoadBalancers {
				shouldBeServed = true
			}
		}
		return false, nil
	})
	mayBeNoService := err == nil && !isServed && !shouldBeServed
	return DNS{Servers: servers, IsServed: answer.From(isServed, err), MayBeNoService: mayBeNoService}
}
