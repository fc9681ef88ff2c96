// Package hns reads the Host Networking Service. It never changes it.
package hns

import (
	"errors"
	"net/netip"
	"strings"
)

// Causes of a failed query.
var (
	ErrDown         = errors.New("the service is stopped or still starting")
	ErrAccessDenied = errors.New("access denied")
)

// Client asks this machine's HNS. Its methods return when their context ends.
type Client struct{}

// Type is the kind of a network.
type Type string

// The types that carry pods.
const (
	Overlay  Type = "Overlay"
	L2Bridge Type = "L2Bridge"
)

// Network is an HNS network.
type Network struct {
	ID, Name     string
	Type         Type
	Subnets      []netip.Prefix
	ManagementIP netip.Addr // zero until HNS has bound the network to an adapter
}

// Is reports whether n has this type, or with "" either that carries pods.
// An L2Tunnel passes for an L2Bridge, as it does in win-bridge.
func (n Network) Is(kind Type) bool {
	if kind == "" {
		return n.Is(Overlay) || n.Is(L2Bridge)
	}
	is := func(kind Type) bool { return strings.EqualFold(string(n.Type), string(kind)) }
	return is(kind) || kind == L2Bridge && is("L2Tunnel")
}

// String is the network as an operator would look for it.
func (n Network) String() string {
	text := n.Name + " (" + string(n.Type)
	for _, subnet := range n.Subnets {
		text += ", " + subnet.String()
	}
	if n.ManagementIP.IsValid() {
		text += ", on " + n.ManagementIP.String()
	}
	return text + ")"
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
