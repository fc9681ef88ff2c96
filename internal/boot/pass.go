package boot

import (
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// notLost is the time of loss of a network that has passed since.
const notLost = -1

// Pass is what this boot has seen of the networks of one name.
type Pass struct {
	Passed  bool          // every check has held for one
	LastIP  netip.Addr    `json:",omitzero"` // its management IP
	LostFor time.Duration // since it, or its host endpoint, was first missed
}

// ReadPass only reads.
func ReadPass(m Memory, name string) (p Pass) {
	ip := m.VolatileText("ready " + name)
	p.Passed = ip != ""
	p.LastIP, _ = netip.ParseAddr(ip) // there is none if that check is skipped
	if at, ok := m.VolatileNumber("lost " + name); ok && at >= 0 {
		p.LostFor = m.Clock().Uptime - time.Duration(at)*time.Millisecond
	}
	return p
}

// RecordPass remembers that every check has held for the network.
func RecordPass(m Memory, n hnsready.Network) {
	if ip := n.ManagementIP.String(); m.VolatileText("ready "+n.Name) != ip {
		_ = m.SetVolatileText("ready "+n.Name, ip)
	}
	if at, ok := m.VolatileNumber("lost " + n.Name); ok && at >= 0 {
		_ = m.SetVolatileNumber("lost "+n.Name, notLost)
	}
}

// RecordLoss remembers when a network, or its host endpoint, was first missed.
func RecordLoss(m Memory, name string) {
	if at, ok := m.VolatileNumber("lost " + name); !ok || at < 0 {
		_ = m.SetVolatileNumber("lost "+name, m.Clock().Uptime.Milliseconds())
	}
}
