package boot

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Pass is what this boot has seen of the networks of one name.
type Pass struct {
	Passed    bool         // every check has passed for one of them
	LastIP    netip.Addr   `json:",omitzero"` // its management IP
	Addresses []netip.Addr `json:",omitzero"` // the host's addresses at that time
	Uptime    time.Duration
	LostFor   time.Duration // since the network or its host endpoint was first found missing
	// StillLost is whether the real plugin has since been left to make it, and has not.
	StillLost bool `json:",omitzero"`
}

// ReadPass only reads.
func ReadPass(m Memory, name string) (p Pass) {
	ip := m.VolatileText("ready " + name)
	p.Passed = ip != ""
	// There are no addresses before a pass, and no management IP if that check is skipped.
	p.LastIP, _ = netip.ParseAddr(ip)
	_ = json.Unmarshal([]byte(m.VolatileText("addresses "+name)), &p.Addresses)
	p.Uptime = m.Clock().Uptime
	if since, ok := lostSince(m, name); ok {
		p.LostFor, p.StillLost = p.Uptime-since, m.VolatileText("still lost "+name) != ""
	} else if !m.VolatileWritable() { // otherwise the hold would never end
		p.LostFor = p.Uptime
	}
	return p
}

// HasPassed returns [Pass.Passed] alone, which takes one read.
func HasPassed(m Memory, name string) bool { return m.VolatileText("ready "+name) != "" }

// RecordPass remembers that every check has passed for the network, and the host's addresses.
func RecordPass(m Memory, n hnsready.Network, addresses []netip.Addr) {
	if ip := n.ManagementIP.String(); m.VolatileText("ready "+n.Name) != ip {
		list, _ := json.Marshal(addresses)
		_ = m.SetVolatileText("addresses "+n.Name, string(list))
		_ = m.SetVolatileText("ready "+n.Name, ip)
	}
}

// maxLossGap is how long a loss may go unobserved and still count as the same one. Meanwhile the network
// may have come back and been lost again. kubelet retries a held pod, and the watcher looks, well within it.
const maxLossGap = 30 * time.Second

// lostSince returns the uptime at which the present loss began.
func lostSince(m Memory, name string) (since time.Duration, ok bool) {
	since, wasLost := loadUptime(m, "lost "+name)
	lastMissed, _ := loadUptime(m, "missed "+name)
	return since, wasLost && m.Clock().Uptime-lastMissed <= maxLossGap
}

// RecordLoss remembers that a network or its host endpoint is missing, or that both are there.
func RecordLoss(m Memory, name string, isLost bool) {
	_, wasLost := lostSince(m, name)
	if !isLost {
		if wasLost {
			_ = m.SetVolatileText("lost "+name, "")
		}
		return
	}
	if !wasLost {
		storeUptime(m, "lost "+name, m.Clock().Uptime)
		_ = m.SetVolatileText("still lost "+name, "")
	}
	storeUptime(m, "missed "+name, m.Clock().Uptime)
}

// RecordStillLost remembers that the loss has outlasted a run of the real plugin, however long that took.
func RecordStillLost(m Memory, name string) {
	_ = m.SetVolatileText("still lost "+name, "yes")
	storeUptime(m, "missed "+name, m.Clock().Uptime)
}
