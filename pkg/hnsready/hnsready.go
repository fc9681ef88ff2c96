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
	"cmp"
	"context"
	"iter"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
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
	CheckHNS          Check = "hns"           // HNS answers
	CheckNetwork      Check = "network"       // a network of that name and type exists
	CheckBoot         Check = "boot"          // it is not a leftover
	CheckSubnet       Check = "subnet"        // it has the wanted subnet
	CheckManagementIP Check = "management-ip" // HNS has given it a management IP
	CheckInterface    Check = "interface"     // the wanted adapter has that IP
	CheckNodeIP       Check = "node-ip"       // that adapter has the node's IP
	CheckEndpoint     Check = "endpoint"      // the host's endpoint is on this network
)

// Look runs the checks once on this machine. It returns the first verdict that does not pass, or else one that passes.
func Look(ctx context.Context, want Want) Verdict {
	v, _ := lookOnce(ctx, want)
	return v
}

// lookOnce returns what Look does, and the checks that have passed on the way.
func lookOnce(ctx context.Context, want Want) (result Verdict, passed []Check) {
	if want.isEmpty() {
		v := Fail(Invalid, "neither a network nor an address is named", "set Want.Network or Want.NodeIP")
		v.Check = CheckNodeIP
		return v, nil
	}
	for v := range want.Verdicts(ctx, thisMachine) {
		if !v.Ready() {
			return v, passed
		}
		passed = append(passed, v.Check)
	}
	return Verdict{State: Passes}, passed
}

// Wait looks until the network is ready or ctx ends, and returns the last verdict.
// It fails at once if want names nothing to wait for.
//
// Wait passes a leftover: a network from before this boot, which looks healthy and
// which Calico's start-up is about to delete. Set [Want.Leftover] to refuse one.
func Wait(ctx context.Context, want Want) Verdict {
	var last Verdict
	for {
		began := time.Now()
		v, passed := lookOnce(ctx, want)
		took := time.Since(began)
		if v.Ready() || want.isEmpty() {
			return v
		}

		// The end of ctx cuts a query short. That says less than the failure before it,
		// unless that check has now passed, or its own query had enough time.
		hasHung := v.Check == last.Check && took >= answer.Hang
		failureStands := last.Failed() && !slices.Contains(passed, last.Check) && !hasHung
		if !v.Silent() || !failureStands {
			last = v
		}
		if !answer.Sleep(ctx, answer.PauseAfter(took)) {
			return last
		}
	}
}

func (w Want) isEmpty() bool { return w.Network == "" && (!w.NodeIP.IsValid() || w.NodeIPIsHint) }

// check is a row of the table below. A judge returns a zero verdict if it has nothing to examine.
type check struct {
	name     Check
	expected string // the default for Verdict.Expected
	applies  bool
	buildsOn Check // the check that finds what this one examines
	judge    func() Verdict
	// judgeAlone takes the place of judge when there is no network to examine.
	judgeAlone func() Verdict
}

// look is one run of the checks.
type look struct {
	Want
	ctx      context.Context
	host     Host
	adapters func() ([]Adapter, error)
	networks []Network
	found    Network
}

func (l *look) checks() []check {
	usesHNS := l.Network != ""
	checksBoot := l.Leftover != nil || l.JudgeBoot != nil
	return []check{
		{CheckHNS, "HNS answers", usesHNS, "", l.hnsAnswers, nil},
		{CheckNetwork, "a network of that name and type", usesHNS, CheckHNS, l.networkExists, nil},
		{CheckBoot, "a network made since this boot", usesHNS && checksBoot, CheckNetwork, l.notLeftover, nil},
		{CheckSubnet, "the network has the node's subnet", usesHNS && l.Subnet.IsValid(), CheckNetwork,
			l.subnetMatches, nil},
		{CheckManagementIP, "an address outside 169.254.0.0/16", usesHNS, CheckNetwork, l.hasManagementIP, nil},
		{CheckInterface, "an adapter that is up has the management IP", usesHNS, CheckManagementIP,
			l.boundAdapter, l.namedAdapter},
		{CheckNodeIP, "the bound adapter has the node's IP", l.NodeIP.IsValid(), CheckManagementIP,
			l.nodeIP, l.nodeIPAnywhere},
		{CheckEndpoint, "the host's endpoint is on this network", usesHNS, CheckNetwork, l.hostEndpoint, nil},
	}
}

func (l *look) wantsEndpoint() bool {
	return slices.ContainsFunc(l.EndpointOn, func(t Type) bool { return l.found.Name == "" || l.found.Is(t) })
}

var notChecked = Verdict{Reason: NotChecked, Seen: "not checked"}

// Verdicts yields the result of each check that applies, in order. It asks the host only when it gets
// to a check that needs the answer, and asks each question once.
func (w Want) Verdicts(ctx context.Context, host Host) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		l := &look{Want: w, ctx: ctx, host: host}
		l.adapters = sync.OnceValues(func() ([]Adapter, error) { return host.Adapters(ctx) })
		passed := map[Check]bool{"": true}
		blocked := map[Check]bool{} // it has not passed, and that has been reported
		for _, c := range l.checks() {
			isSkipped := slices.Contains(w.Skip, c.name)
			othersNeedIt := c.name == CheckNetwork || c.name == CheckManagementIP
			if !c.applies || isSkipped && !othersNeedIt || c.name == CheckEndpoint && !l.wantsEndpoint() {
				continue
			}
			var v Verdict
			if passed[c.buildsOn] {
				v = c.judge()
			} else if c.judgeAlone != nil && !blocked[CheckHNS] && (!blocked[c.buildsOn] || !passed[CheckNetwork]) {
				v = c.judgeAlone()
			}
			if v.Seen == "" && !blocked[c.buildsOn] {
				continue
			} else if v.Seen == "" {
				v = notChecked
			}
			passed[c.name], blocked[c.name] = v.Ready(), v.Reason == NotChecked || !isSkipped && !v.Ready()
			v.Check, v.Expected = c.name, cmp.Or(v.Expected, c.expected)
			if !isSkipped && !yield(v) {
				return
			}
		}
	}
}
