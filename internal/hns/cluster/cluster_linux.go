package cluster

import (
	"context"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// Routing returns [hns.ErrNoHNS].
func (Client) Routing(context.Context, string) (Routing, error) { return Routing{}, hns.ErrNoHNS }

// DNSStatus returns [hns.ErrNoHNS].
func (Client) DNSStatus(context.Context, netip.Addr) (DNSStatus, error) {
	return DNSStatus{}, hns.ErrNoHNS
}

// Raw returns [hns.ErrNoHNS].
func (Client) Raw(context.Context, string) ([]byte, error) { return nil, hns.ErrNoHNS }
