//go:build !windows

package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
)

var (
	extensions = []string{""}
	errNoHNS   = fmt.Errorf("only Windows has HNS: %w", errors.ErrUnsupported)
)

// HasHNS implements [Machine].
func (Local) HasHNS() bool { return false }

// Networks implements [Machine].
func (Local) Networks(context.Context, string) ([]Network, error) { return nil, errNoHNS }

// Endpoints implements [Machine].
func (Local) Endpoints(context.Context, string) ([]Endpoint, error) { return nil, errNoHNS }

// ListNetworks implements [Machine].
func (Local) ListNetworks(context.Context) ([]Network, error) { return nil, errNoHNS }

// ListEndpoints implements [Machine].
func (Local) ListEndpoints(context.Context) ([]Endpoint, error) { return nil, errNoHNS }

// Routing implements [Machine].
func (Local) Routing(context.Context, string) (Routing, error) { return Routing{}, errNoHNS }

// AddressSummary implements [Machine].
func (Local) AddressSummary(context.Context) string { return "" }

// NewTurn implements [Machine]. Without HNS a look costs nothing worth sharing.
func (Local) NewTurn(string) Turn { return NoTurn{} }

// Adapters implements [Machine].
func (Local) Adapters(ctx context.Context) ([]Adapter, error) {
	return inSlot(ctx, adapterSlot, readLinks)
}

func readLinks() ([]Adapter, error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	adapters := make([]Adapter, len(links))
	for i, link := range links {
		adapters[i] = Adapter{Name: link.Name, Up: link.Flags&net.FlagUp != 0}
		addrs, err := link.Addrs()
		if err != nil {
			return nil, err
		}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				adapters[i].Addrs = append(adapters[i].Addrs, Address{IP: prefix.Addr()})
			}
		}
	}
	return adapters, nil
}
