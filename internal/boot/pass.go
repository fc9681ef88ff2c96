package boot

import (
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// notLost is the time of loss of a network that has passed since.
const notLost = -1

// RecordPass remembers that every check has held for the network.
func RecordPass(m host.Memory, n hnsready.Network) {
	if ip := n.ManagementIP.String(); m.VolatileText("ready "+n.Name) != ip {
		_ = m.SetVolatileText("ready "+n.Name, ip)
	}
	if at, ok := m.VolatileNumber("lost " + n.Name); ok && at >= 0 {
		_ = m.SetVolatileNumber("lost "+n.Name, notLost)
	}
}

// LastPass reports whether a network of this name has passed in this boot, and the management IP that it had.
func LastPass(m host.Memory, name string) (ip netip.Addr, passed bool) {
	text := m.VolatileText("ready " + name)
	ip, _ = netip.ParseAddr(text) // there is none if that check is skipped
	return ip, text != ""
}

// RecordLoss remembers when a network that had passed, or its host endpoint, was first missed.
func RecordLoss(m host.Memory, name string) {
	if at, ok := m.VolatileNumber("lost " + name); !ok || at < 0 {
		_ = m.SetVolatileNumber("lost "+name, m.Clock().Uptime.Milliseconds())
	}
}

// LostFor returns the time since then, or 0 if no loss is recorded.
func LostFor(m host.Memory, name string) time.Duration {
	if at, ok := m.VolatileNumber("lost " + name); ok && at >= 0 {
		return m.Clock().Uptime - time.Duration(at)*time.Millisecond
	}
	return 0
}
