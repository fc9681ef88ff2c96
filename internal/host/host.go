// Package host is the machine behind plain values: HNS, adapters, files,
// processes and locks. HNS is only ever read.
package host

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"
)

// Causes of a failed HNS query.
var (
	ErrDown         = errors.New("the service is stopped or still starting")
	ErrAccessDenied = errors.New("access denied")
)

// Machine is where hnsgate meets the node. It is an interface so that the same
// code runs on a described node, in virtual time. Files are always the real ones.
// A method with a context returns when that ends.
type Machine interface {
	Memory

	HasHNS() bool
	// Networks returns the HNS networks of this name, and perhaps others.
	Networks(ctx context.Context, name string) ([]Network, error)
	// Endpoints returns the HNS endpoints of this name.
	Endpoints(ctx context.Context, name string) ([]Endpoint, error)
	// ListNetworks and ListEndpoints return all, in one call to HNS.
	ListNetworks(context.Context) ([]Network, error)
	ListEndpoints(context.Context) ([]Endpoint, error)
	// Routing returns how an overlay reaches the other nodes.
	Routing(ctx context.Context, networkID string) (Routing, error)
	// Adapters returns one snapshot of all network adapters.
	Adapters(context.Context) ([]Adapter, error)
	// AddressSummary returns a text that changes when an address does, and costs
	// far less than Adapters. It is empty if there is no such short cut.
	AddressSummary(context.Context) string

	// Watch returns a channel that gets a value once the watch is in place, and
	// then whenever one of the files, or anything in one of the folders, may have changed.
	Watch(ctx context.Context, paths []string) <-chan struct{}
	// NewTurn returns a turn among the processes that give the same key.
	NewTurn(key string) Turn
	// Lock takes a lock that all processes on the node share, and that ends with this
	// one. ok is false if another still holds it after patience. If the machine cannot
	// lock at all, ok is true: work that is not guarded is better than none.
	Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), ok bool)

	// Processes returns the running programs.
	Processes() ([]Process, error)
	// CanStart returns the error that Start would, and lets a plugin do no work.
	CanStart(ctx context.Context, path string) error
	// Start starts a program. After an error it has not run.
	Start(context.Context, Command) (wait func() Output, err error)
}

// Memory is what outlives a process.
type Memory interface {
	Clock() Clock
	// CalicoCleanupTime returns when Calico's scripts last finished their clean-up, or zero.
	CalicoCleanupTime() time.Time
	// VolatileNumber and SetVolatileNumber keep values that are gone after a reboot.
	VolatileNumber(name string) (value int64, ok bool)
	SetVolatileNumber(name string, value int64) error
	// VolatileText and SetVolatileText do the same for texts. One that is absent is empty.
	VolatileText(name string) string
	SetVolatileText(name, value string) error
	// VolatileWritable reports, without writing, whether such values can be set.
	VolatileWritable() bool
	// StateDir is the folder for what outlives a reboot.
	StateDir() string
}

// Local is this machine.
type Local struct{}

// StateDir is on the current drive on Windows.
func (Local) StateDir() string { return "/var/lib/cni/hnsgate" }

// Turn is the right to ask HNS.
type Turn interface {
	Take(context.Context) // returns when it is held or the context ends
	Leave()
}

// NoTurn is the Turn of a process that shares nothing.
type NoTurn struct{}

// Take returns at once.
func (NoTurn) Take(context.Context) {}

// Leave does nothing.
func (NoTurn) Leave() {}

// Clock says when this boot began. The two times differ once the clock has been stepped.
type Clock struct {
	BootedThen time.Time // by the clock as it was set then; constant for a boot
	BootedNow  time.Time // by the clock as it is set now
	Uptime     time.Duration
}

// BeforeBoot reports whether t was before this boot. A step of the clock in either
// direction leaves anything written since the boot after one of the two times.
func (c Clock) BeforeBoot(t time.Time) bool { return t.Before(c.BootedThen) && t.Before(c.BootedNow) }

// InThisBoot reports whether t is between the boot and now. A time from a clock
// that was further ahead in an earlier boot is not.
func (c Clock) InThisBoot(t time.Time) bool {
	since := c.Uptime + time.Minute // the two are not read at the same instant
	return !t.IsZero() && !c.BeforeBoot(t) && (t.Before(c.BootedThen.Add(since)) || t.Before(c.BootedNow.Add(since)))
}

// The types of network that carry pods.
const (
	Overlay  = "Overlay"
	L2Bridge = "L2Bridge"
)

// Network is an HNS network.
type Network struct {
	ID, Name, Type string
	Subnets        []netip.Prefix
	ManagementIP   netip.Addr // zero until HNS has bound the network to an adapter
}

// Is reports whether n has this type, or with "" either that carries pods.
// An L2Tunnel passes for an L2Bridge, as it does in win-bridge.
func (n Network) Is(kind string) bool {
	if kind == "" {
		return n.Is(Overlay) || n.Is(L2Bridge)
	}
	return strings.EqualFold(n.Type, kind) || kind == L2Bridge && strings.EqualFold(n.Type, "L2Tunnel")
}

// Endpoint is an HNS endpoint.
type Endpoint struct {
	Name, NetworkID string
	Namespace       string // the GUID of a pod's network namespace
	IP              netip.Addr
	Remote          bool // it stands for a pod on another node
}

// Routing is the VXLAN set-up of an overlay.
type Routing struct {
	VNI    uint32 // 0 if HNS does not say
	Routes []Route
}

// Route sends the traffic for another node's pods to that node.
type Route struct {
	Subnet netip.Prefix
	Node   netip.Addr
	VNI    uint32
}

// Process is a running program.
type Process struct {
	PID  int
	Name string // in lower case, and without .exe
}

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

// String is the network as an operator would look for it.
func (n Network) String() string {
	text := n.Name + " (" + n.Type
	for _, subnet := range n.Subnets {
		text += ", " + subnet.String()
	}
	if n.ManagementIP.IsValid() {
		text += ", on " + n.ManagementIP.String()
	}
	return text + ")"
}
