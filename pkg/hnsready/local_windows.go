package hnsready

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"unsafe"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/hns"
)

func networksV1(ctx context.Context, _ string) ([]Network, error) {
	found, err := hns.NetworksV1(ctx)
	if err != nil {
		return nil, err
	}
	return convertNetworks(found, networkFromV1)
}

func networksV2(ctx context.Context, name string) ([]Network, error) {
	found, err := hns.NetworksV2(ctx, name)
	if err != nil {
		return nil, err
	}
	return convertNetworks(found, networkFromV2)
}

// convertNetworks returns hcsshim's networks as ours, or an error if one of them makes no sense.
func convertNetworks[T any](found []T, convert func(T) Network) ([]Network, error) {
	var networks []Network
	for _, one := range found {
		n := convert(one)
		if n.ID == "" {
			return nil, errors.New("its answer makes no sense: a network has no ID")
		}
		networks = append(networks, n)
	}
	return networks, nil
}

func newNetwork(id, name, kind string) Network {
	n := Network{ID: hns.PlainID(id), Name: name, Type: Type(kind)}
	// v1 gives the type in either letter case.
	for _, usual := range []Type{Overlay, L2Bridge, "L2Tunnel", "NAT"} {
		if strings.EqualFold(kind, string(usual)) {
			n.Type = usual
		}
	}
	return n
}

// appendPrefix leaves out a subnet that is no CIDR. The check of the subnet then says what the network has.
func appendPrefix(prefixes []netip.Prefix, cidr string) []netip.Prefix {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		return append(prefixes, prefix)
	}
	return prefixes
}

func networkFromV1(from hcsshim.HNSNetwork) Network {
	n := newNetwork(from.Id, from.Name, from.Type)
	n.ManagementIP = hns.ParseAddr(from.ManagementIP)
	for _, subnet := range from.Subnets {
		n.Subnets = appendPrefix(n.Subnets, subnet.AddressPrefix)
	}
	return n
}

func networkFromV2(from hcn.HostComputeNetwork) Network {
	n := newNetwork(from.Id, from.Name, string(from.Type))
	for _, policy := range from.Policies {
		// RemoteSubnetRoute policies have a ProviderAddress too: another node's.
		if policy.Type != hcn.ProviderAddress || n.ManagementIP.IsValid() {
			continue
		}
		var setting hcn.ProviderAddressEndpointPolicySetting
		if err := json.Unmarshal(policy.Settings, &setting); err != nil {
			// A policy that cannot be read counts as absent.
			continue
		}
		n.ManagementIP = hns.ParseAddr(setting.ProviderAddress)
	}
	for _, ipam := range from.Ipams {
		for _, subnet := range ipam.Subnets {
			n.Subnets = appendPrefix(n.Subnets, subnet.IpAddressPrefix)
		}
	}
	return n
}

// readAdapters does not use package net, which reports tentative and duplicate addresses like any other.
func readAdapters() ([]Adapter, error) {
	const flags = windows.GAA_FLAG_SKIP_ANYCAST | windows.GAA_FLAG_SKIP_MULTICAST | windows.GAA_FLAG_SKIP_DNS_SERVER
	size := uint32(16 << 10) // This is enough for most nodes at the first try.
	for {
		buffer := make([]byte, size)
		first := (*windows.IpAdapterAddresses)(unsafe.Pointer(&buffer[0]))
		err := windows.GetAdaptersAddresses(windows.AF_UNSPEC, flags, 0, first, &size)
		switch {
		case err == nil:
			return convertAdapters(first), nil
		case errors.Is(err, windows.ERROR_NO_DATA):
			return nil, nil
		case errors.Is(err, windows.ERROR_BUFFER_OVERFLOW) && int(size) > len(buffer):
			// Windows has set size to what it needs.
			continue
		}
		return nil, fmt.Errorf("GetAdaptersAddresses: %w", err)
	}
}

func convertAdapters(first *windows.IpAdapterAddresses) []Adapter {
	var adapters []Adapter
	for a := first; a != nil; a = a.Next {
		adapter := Adapter{Name: windows.UTF16PtrToString(a.FriendlyName), Up: a.OperStatus == windows.IfOperStatusUp}
		for u := a.FirstUnicastAddress; u != nil; u = u.Next {
			if ip, ok := netip.AddrFromSlice(u.Address.IP()); ok {
				adapter.Addrs = append(adapter.Addrs, Address{IP: ip.Unmap(), Flaw: flaw(u.DadState)})
			}
		}
		adapters = append(adapters, adapter)
	}
	return adapters
}

// flaw returns the Flaw of an address in this state of duplicate address detection.
func flaw(dadState int32) string {
	switch dadState {
	case windows.IpDadStatePreferred, windows.IpDadStateDeprecated:
		return ""
	case windows.IpDadStateTentative:
		return "tentative"
	case windows.IpDadStateDuplicate:
		return "duplicate"
	}
	return "invalid"
}
