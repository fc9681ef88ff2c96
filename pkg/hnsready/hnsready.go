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
// HNS is only ever read, through hcsshim. Every call returns when its context ends, even
// if HNS hangs. A process makes one query at a time, and abandons one that takes over a minute.
package hnsready

import (
	"context"
	"net/netip"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/hns"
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
	// Interface is the name of the adapter that the network must be bound to.
	// Case is ignored and * matches anything. "Ethernet" also matches the names
	// that binding gives it, "vEthernet (Ethernet)" and "vEthernet (Ethernet) 2".
	Interface string
	// NodeIP is a range, or a single address as a /32 or /128, in which the
	// bound adapter must have an address.
	NodeIP netip.Prefix
	// NodeIPIsHint leaves NodeIP unchecked while no adapter is known to be bound.
	NodeIPIsHint bool
	// EndpointOn lists the network types on which the host's own endpoint,
	// named Network + "_ep", must exist.
	EndpointOn []Type
	// Leftover returns an error if the network dates from before this boot.
	Leftover func(context.Context, Network) error
	// Skip lists checks to leave out. CheckHNS leaves out all that read HNS. If no
	// adapter is then known to be bound, any adapter may match NodeIP and Interface.
	Skip []Check
}

// Check names one condition of readiness.
type Check string

// The checks, in the order of a look.
const (
	CheckHNS          Check = "hns"           // HNS answers
	CheckNetwork      Check = "network"       // a network of that name and type exists
	CheckBoot         Check = "boot"          // it is not a leftover
	CheckSubnet       Check = "subnet"        // it has the wanted subnet
	CheckManagementIP Check = "management-ip" // HNS has given it a management IP
	CheckInterface    Check = "interface"     // the wanted adapter has that IP
	CheckNodeIP       Check = "node-ip"       // that adapter has the node's IP
	CheckEndpoint     Check = "endpoint"      // the host's endpoint is on this network
)

// Type is the kind of an HNS network.
type Type string

// The types that carry pods.
const (
	Overlay  Type = "Overlay"
	L2Bridge Type = "L2Bridge"
)

// Network is what [Want.Leftover] is asked about.
type Network struct {
	ID, Name     string
	Type         Type
	Subnets      []netip.Prefix
	ManagementIP netip.Addr // zero until HNS has bound the network to an adapter
}

// Is reports whether n has this type, or with "" either that carries pods.
func (n Network) Is(kind Type) bool { return n.internal().Is(hns.Type(kind)) }

// String is the network as an operator would look for it.
func (n Network) String() string { return n.internal().String() }

func (n Network) internal() hns.Network {
	return hns.Network{ID: n.ID, Name: n.Name, Type: hns.Type(n.Type), Subnets: n.Subnets, ManagementIP: n.ManagementIP}
}

// Look runs the checks once on this machine and stops at the first that fails.
func Look(ctx context.Context, want Want) Verdict {
	return publish(want.look(ctx, gate.Limits{PerRead: forever}))
}

// Wait looks until the network is ready or ctx ends, and returns the last verdict.
//
// Wait passes a leftover: a network from before this boot, which looks healthy and
// which Calico's start-up is about to delete. Set [Want.Leftover] to refuse one.
func Wait(ctx context.Context, want Want) Verdict {
	return publish(gate.Waiter{Look: want.look, Began: time.Now(), Timeout: forever}.Wait(ctx).Look)
}

// forever leaves the limit to the caller's context.
const forever = 100 * 365 * 24 * time.Hour

// look runs the checks that hnsgate's binaries do.
func (w Want) look(ctx context.Context, limits gate.Limits) gate.Look {
	if w.Network == "" && !w.NodeIP.IsValid() && !w.NodeIPIsHint {
		v := gate.Fail(gate.Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
		return gate.Look{Verdicts: gate.Verdicts{v.For(gate.CheckNodeIP)}}
	}
	needs := gate.Needs{
		Network: w.Network, Type: hns.Type(w.Type), Subnet: w.Subnet,
		Interface: w.Interface, NodeIP: w.NodeIP, NodeIPGiven: !w.NodeIPIsHint,
	}
	for _, kind := range w.EndpointOn {
		needs.EndpointOn = append(needs.EndpointOn, hns.Type(kind))
	}
	for _, check := range w.Skip {
		needs.Skip = append(needs.Skip, string(check))
	}
	if w.Leftover != nil {
		needs.Leftover = func(ctx context.Context, n hns.Network) error {
			return w.Leftover(ctx, Network{n.ID, n.Name, Type(n.Type), n.Subnets, n.ManagementIP})
		}
	}
	return gate.Subject{Host: thisMachine, Needs: needs}.Look(ctx, limits)
}
