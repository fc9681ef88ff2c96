package gate

import (
	"context"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/boot"
	"github.com/hnsgate/hnsgate/internal/turn"
	"github.com/hnsgate/hnsgate/internal/watch"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Local returns this machine.
func Local() Host {
	return Host{
		Host: hnsready.Local(), HasHNS: true, Boot: boot.Local{}, Addresses: addresses, Watch: watch.Paths,
		NewTurn: func(key string) Turn { return turn.New(key) },
	}
}

func addresses(ctx context.Context) string {
	text, _ := bounded(ctx, "the address table", func() (text string, err error) {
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
