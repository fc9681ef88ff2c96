package cluster

import (
	"context"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/hns"
)

// Routing fails: only Windows has HNS.
func (Client) Routing(context.Context, string) (r Routing, _ error) { return r, hns.ErrNoHNS }

// DNSStatus fails too.
func (Client) DNSStatus(context.Context, netip.Addr) (s DNSStatus, _ error) { return s, hns.ErrNoHNS }

// Raw fails too.
func (Client) Raw(context.Context, string) ([]byte, error) { return nil, hns.ErrNoHNS }
