// Package hnsready reports whether a Windows HNS network is ready to carry pods: it
// exists, HNS has given it a management IP, and the right adapter has that address.
//
// It has five main names:
//
//   - [Want] describes the network.
//   - [Wait] polls until it is ready, and [Look] checks once.
//   - [Verdict] is their result: ready, or what is wrong and what to do.
//   - [Check] names the condition that failed.
//
// [Want.Verdicts] has the result of each check, on this machine or on another [Host].
//
// HNS is only ever read, through hcsshim. Every call returns when its context ends, even
// if HNS hangs. A process makes one query at a time, and abandons one that takes over a minute.
package hnsready

import (
	"context"
	"net/netip"
)

// Want describes a ready network. Fields left zero are not checked.
type Want struct {
	// Network is the exact name of the HNS network. If it is empty HNS is not
	// asked, and the only check is that some adapter has NodeIP.
	Network string
	// Type is Overlay or L2Bridge. Empty accepts both.
	Type Type
	// Subnet must be one of the network's subnets. Host bits are ignored.
	Subnet netip.Prefix
	// Interface is the name of the adapter that the network must be bound to. Case is ignored and * matches anything.
	// "Ethernet" also matches the names that binding gives it, "vEthernet (Ethernet)" and "vEthernet (Ethernet) 2".
	Interface string
	// NodeIP is a range, or a single address as a /32 or /128, in which the bound adapter must have an address.
	NodeIP netip.Prefix
	// NodeIPIsHint leaves NodeIP unchecked while no adapter is known to be bound.
	NodeIPIsHint bool
	// EndpointOn lists the network types on which the host's own endpoint, named Network + "_ep", must exist.
	EndpointOn []Type
	// Leftover returns an error if the network dates from before this boot.
	Leftover func(context.Context, Network) error
	// JudgeBoot takes the place of Leftover, for a caller that gives the whole verdict of CheckBoot itself.
	JudgeBoot func(context.Context, Network) Verdict
	// Skip lists checks to leave out. CheckHNS leaves out all that read HNS. If no
	// adapter is then known to be bound, any adapter may match NodeIP and Interface.
	Skip []Check
}

// Check names one condition of readiness.
type Check string

// The checks, in the order of a look.
const (
	CheckHNS          Check = "hns"           // HNS answers.
	CheckNetwork      Check = "network"       // A network of that name and type exists.
	CheckBoot         Check = "boot"          // The network is not a leftover.
	CheckSubnet       Check = "subnet"        // The network has the wanted subnet.
	CheckManagementIP Check = "management-ip" // HNS has given the network a management IP.
	CheckInterface    Check = "interface"     // The wanted adapter has the management IP.
	CheckNodeIP       Check = "node-ip"       // That adapter has the node's IP.
	CheckEndpoint     Check = "endpoint"      // The host's endpoint is on this network.
)
