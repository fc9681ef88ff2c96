package hnsready

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/windows"
)

// readAdapters does not use package net, which reports tentative and duplicate addresses like any other.
func readAdapters() ([]Adapter, error) {
	const flags = windows.GAA_FLAG_SKIP_ANYCAST | windows.GAA_FLAG_SKIP_MULTICAST |
		windows.GAA_FLAG_SKIP_DNS_SERVER
	size := uint32(16 << 10) // enough for most nodes at the first try
	for {
		buffer := make([]byte, size)
		first := (*windows.IpAdapterAddresses)(unsafe.Pointer(&buffer[0]))
		err := windows.GetAdaptersAddresses(windows.AF_UNSPEC, flags, 0, first, &size)
		switch {
		case err == nil:
			return convertAdapters(first), nil
		case errors.Is(err, windows.ERROR_NO_DATA):
			return nil, nil
		case !errors.Is(err, windows.ERROR_BUFFER_OVERFLOW) || int(size) <= len(buffer):
			return nil, fmt.Errorf("GetAdaptersAddresses: %w", err)
		}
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
