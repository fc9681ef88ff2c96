package hnsready

import (
	"net/netip"
	"reflect"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Wine shows no such adapters, so they are described here.
func TestConvertAdapters(t *testing.T) {
	address := func(last byte, state int32, next *windows.IpAdapterUnicastAddress) *windows.IpAdapterUnicastAddress {
		var raw syscall.RawSockaddrAny
		*(*syscall.RawSockaddrInet4)(unsafe.Pointer(&raw)) = syscall.RawSockaddrInet4{Family: syscall.AF_INET, Addr: [4]byte{192, 0, 2, last}}
		return &windows.IpAdapterUnicastAddress{Next: next, DadState: state, Address: windows.SocketAddress{Sockaddr: &raw, SockaddrLength: 16}}
	}
	got := convertAdapters(&windows.IpAdapterAddresses{
		FriendlyName: windows.StringToUTF16Ptr("vEthernet (以太网) 2"), OperStatus: windows.IfOperStatusUp,
		FirstUnicastAddress: address(1, windows.IpDadStatePreferred, address(2, windows.IpDadStateDeprecated,
			address(3, windows.IpDadStateTentative, address(4, windows.IpDadStateDuplicate, address(5, windows.IpDadStateInvalid, nil))))),
		Next: &windows.IpAdapterAddresses{FriendlyName: windows.StringToUTF16Ptr("Ethernet"), OperStatus: windows.IfOperStatusDown},
	})
	want := []Adapter{
		{Name: "vEthernet (以太网) 2", Up: true, Addrs: []Address{
			{netip.MustParseAddr("192.0.2.1"), ""}, {netip.MustParseAddr("192.0.2.2"), ""}, {netip.MustParseAddr("192.0.2.3"), "tentative"}, {netip.MustParseAddr("192.0.2.4"), "duplicate"}, {netip.MustParseAddr("192.0.2.5"), "invalid"},
		}},
		{Name: "Ethernet"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
