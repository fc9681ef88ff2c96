// Package adapter lists the host's network adapters.
package adapter

import (
	"context"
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

var slot = make(answer.Slot, 1)

// List returns one snapshot of all adapters.
func List(ctx context.Context) ([]Adapter, error) { return answer.InSlot(ctx, slot, read) }
