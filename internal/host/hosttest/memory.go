package hosttest

import (
	"errors"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

var errNoRegistry = errors.New("the registry cannot be written")

// memory is guarded by the node's mutex.
type memory struct {
	texts      map[string]string
	cleanup    time.Time
	booted     time.Time // This is in true time, without the skew.
	skew       time.Duration
	skewAtBoot time.Duration
}

// Reboot begins a new boot.
func (n *Node) Reboot() {
	n.LoseVolatileValues()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.booted = time.Now()
	n.skewAtBoot = n.skew
}

// StepClock sets the machine's clock forward or back.
func (n *Node) StepClock(d time.Duration) { n.skew += d }

// LoseVolatileValues forgets what a reboot would.
func (n *Node) LoseVolatileValues() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.texts = map[string]string{}
}

// WriteCalicoMarker is the end of Calico's clean-up.
func (n *Node) WriteCalicoMarker() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cleanup = time.Now().Add(n.skew)
}

// Clock stands in for that of host.Local.
func (n *Node) Clock() volatile.Clock {
	n.mu.Lock()
	defer n.mu.Unlock()
	return volatile.Clock{BootedThen: n.booted.Add(n.skewAtBoot), BootedNow: n.booted.Add(n.skew), Uptime: time.Since(n.booted)}
}

// RegistryTime stands in for that of host.Local.
func (n *Node) RegistryTime(string) time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cleanup
}

// VolatileWritable stands in for that of host.Local.
func (n *Node) VolatileWritable() bool { return !n.Has(NoRegistry) }

// StateDir stands in for that of host.Local.
func (n *Node) StateDir() string { return n.Path("state") }

// VolatileText stands in for that of host.Local.
func (n *Node) VolatileText(name string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.texts[name]
}

// SetVolatileText stands in for that of host.Local.
func (n *Node) SetVolatileText(name, value string) error {
	if !n.VolatileWritable() {
		return errNoRegistry
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.texts[name] = value
	return nil
}

// DeleteVolatileTexts stands in for that of host.Local.
func (n *Node) DeleteVolatileTexts() error {
	n.LoseVolatileValues()
	return nil
}

// SettingsDir stands in for that of host.Local.
func (n *Node) SettingsDir() string { return n.Path("settings") }
