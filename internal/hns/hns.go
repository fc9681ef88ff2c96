// Package hns reads the Host Networking Service. It never changes it.
package hns

import (
	"net/netip"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Causes of a failed query.
var (
	ErrDown         error = &answer.Fault{Kind: answer.Down, Text: "the service is stopped or still starting"}
	ErrAccessDenied error = &answer.Fault{Kind: answer.Denied, Text: "access denied"}
)

// Client asks this machine's HNS. Its methods return when their context ends.
type Client struct{}

// Network is what either API says of a network.
type Network struct {
	ID, Name, Type string
	Subnets        []netip.Prefix
	ManagementIP   netip.Addr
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
