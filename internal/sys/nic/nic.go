// Package nic reads the host's network adapters.
package nic

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Adapter is a network adapter of the host.
type Adapter struct {
	Name  string
	Up    bool
	Addrs []Address
}

// Address is an IP address on an adapter.
type Address struct {
	IP netip.Addr
	// Flaw is "tentative", "duplicate" or "invalid" if the address cannot be used.
	Flaw string
}

var slot = answer.NewSlot()

// List returns one snapshot of all adapters. It returns when ctx ends.
func List(ctx context.Context) ([]Adapter, error) { return answer.InSlot(ctx, slot, readAdapters) }

// With returns the adapters with a usable address in want and, in case there
// is none, the reason.
func With(adapters []Adapter, want netip.Prefix) (owners []Adapter, obstacle string) {
	obstacle = "no adapter has it"
	for _, a := range adapters {
		for _, addr := range a.Addrs {
			switch {
			case !want.Contains(addr.IP):
			case !a.Up:
				obstacle = fmt.Sprintf("its adapter %s is down", a.Name)
			case addr.Flaw != "":
				obstacle = fmt.Sprintf("it is %s on %s", addr.Flaw, a.Name)
			default:
				owners = append(owners, a)
			}
		}
	}
	return owners, obstacle
}
