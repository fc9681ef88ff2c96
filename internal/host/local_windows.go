package host

import (
	"context"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var extensions = []string{".exe", ""}

// HasHNS implements [Machine].
func (Local) HasHNS() bool { return true }

// AddressSummary implements [Machine].
func (Local) AddressSummary(ctx context.Context) string {
	text, _ := Bounded(ctx, func() (text string, err error) {
		var table *windows.MibUnicastIpAddressTable
		if err := windows.GetUnicastIpAddressTable(windows.AF_INET, &table); err != nil {
			return "", err
		}
		defer windows.FreeMibTable(unsafe.Pointer(table))
		for _, row := range unsafe.Slice(&table.Table[0], table.NumEntries) {
			text += fmt.Sprintln(row.Address, row.InterfaceIndex, row.DadState)
		}
		return text, nil
	})
	return text
}
