package host

import (
	"context"
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/windows"
)

var extensions = []string{".exe", ""}

// HasHNS implements [Machine].
func (Local) HasHNS() bool { return true }

// AddressSummary implements [Machine].
func (Local) AddressSummary(ctx context.Context) string {
	text, _ := Bounded(ctx, func() (string, error) {
		var table *windows.MibUnicastIpAddressTable
		if err := windows.GetUnicastIpAddressTable(windows.AF_INET, &table); err != nil {
			return "", err
		}
		defer windows.FreeMibTable(unsafe.Pointer(table))
		var summary []byte
		for _, row := range unsafe.Slice(&table.Table[0], table.NumEntries) {
			ip := (*windows.RawSockaddrInet4)(unsafe.Pointer(&row.Address)).Addr
			summary = append(binary.LittleEndian.AppendUint32(append(summary, ip[:]...), row.InterfaceIndex), byte(row.DadState))
		}
		return string(summary), nil
	})
	return text
}
