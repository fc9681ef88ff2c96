//go:build !windows

package hnsready

import (
	"context"
	"net"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/hns"
)

func readAdapters() ([]Adapter, error) {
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

func networksV1(context.Context, string) ([]Network, error) { return nil, hns.ErrNoHNS }
func networksV2(context.Context, string) ([]Network, error) { return nil, hns.ErrNoHNS }
