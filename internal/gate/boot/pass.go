package boot

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Pass is what this boot has seen of the networks of one name.
type Pass struct {
	Passed    bool         // every check has held for one
	LastIP    netip.Addr   `json:",omitzero"` // its management IP
	Addresses []netip.Addr `json:",omitzero"` // that the host had then
	Uptime    time.Duration
	LostFor   time.Duration // since it, or its host endpoint, was first missed
}

// ReadPass only reads.
func ReadPass(m Memory, name string) (p Pass) {
	ip := m.VolatileText("ready " + name)
	p.Passed = ip != ""
	// There are no addresses before a pass, and no management IP if that check is skipped.
	p.LastIP, _ = netip.ParseAddr(ip)
	_ = json.Unmarshal([]byte(m.VolatileText("addresses "+name)), &p.Addresses)
	p.Uptime = m.Clock().Uptime
	if at, ok := loadUptime(m, "lost "+name); ok {
		p.LostFor = p.Uptime - at
	} else if !m.VolatileWritable() { // otherwise the hold would never end
		p.LostFor = p.Uptime
	}
	return p
}

// RecordPass remembers that every check has held for the network, and the host's addresses.
func RecordPass(m Memory, n hnsready.Network, addresses []netip.Addr) {
	if ip := n.ManagementIP.String(); m.VolatileText("ready "+n.Name) != ip {
		list, _ := json.Marshal(addresses)
		_ = m.SetVolatileText("addresses "+n.Name, string(list))
		_ = m.SetVolatileText("ready "+n.Name, ip)
	}
}

// RecordLoss remembers when a network, or its host endpoint, was first missed, or that both are there.
func RecordLoss(m Memory, name string, isLost bool) {
	if _, wasLost := loadUptime(m, "lost "+name); isLost && !wasLost {
		storeUptime(m, "lost "+name, m.Clock().Uptime)
	} else if wasLost && !isLost {
		_ = m.SetVolatileText("lost "+name, "")
	}
}
