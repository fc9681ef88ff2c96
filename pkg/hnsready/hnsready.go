// Package hnsready reports whether a Windows HNS network is ready to carry pods: it
// exists, HNS has given it a management IP, and the right adapter has that address.
//
// Most programs need five names:
//
//   - [Want] describes the network.
//   - [Wait] polls until it is ready, and [Look] checks once.
//   - [Verdict] is their result: ready, or what is wrong and what to do.
//   - [Check] names the condition that failed.
//
// The rest is for a program with checks of its own, which can read the host and
// judge it in separate steps with [Facts], and poll with [Loop].
//
// HNS is only ever read, through hcsshim. Every call returns when its context ends, even
// if HNS hangs. A process makes one query at a time, and abandons one that takes over a minute.
package hnsready

import (
	"context"
	"iter"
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

// Inspect is one look at host, with a verdict for each check that applies. The
// host is read only as far as the caller goes on. The network is ready if no
// verdict has State Fails.
func Inspect(ctx context.Context, host Host, want Want) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) { new(Facts).Read(ctx, host, want)(yield) }
}

// Look runs the checks once on this machine and stops at the first that fails.
func Look(ctx context.Context, want Want) Verdict { return look(ctx, Local(), want) }

// Wait looks until the network is ready or ctx ends, and returns the last verdict.
//
// Wait passes a leftover: a network from before this boot, which looks healthy and
// which Calico's start-up is about to delete. Set [Want.Leftover] to refuse one.
func Wait(ctx context.Context, want Want) Verdict { return waitOn(ctx, Local(), want) }

func look(ctx context.Context, host Host, want Want) Verdict {
	return untilFailure(ctx, host, want).Verdict()
}

func waitOn(ctx context.Context, host Host, want Want) Verdict {
	loop := Loop[Verdicts]{Look: func(ctx context.Context, _ bool) Verdicts { return untilFailure(ctx, host, want) }}
	return loop.Run(ctx).Verdict()
}

func untilFailure(ctx context.Context, host Host, want Want) (verdicts Verdicts) {
	for v := range Inspect(ctx, host, want) {
		verdicts = append(verdicts, v)
		if v.Failed() {
			break
		}
	}
	return verdicts
}
