package gate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// want returns what hnsready is to check. Its Leftover only says that the check applies.
func (r Reading) want() hnsready.Want {
	n := r.Needs
	want := hnsready.Want{NodeIP: n.NodeIP, NodeIPIsHint: !n.NodeIPGiven}
	if r.HasHNS {
		want.Network, want.Type, want.Interface, want.EndpointOn = n.Network, n.Type, n.Interface, n.EndpointOn
		want.Subnet = cmp.Or(r.Env.IPv4.Subnet, n.Subnet)
	}
	if n.Boot {
		want.Leftover = func(context.Context, hnsready.Network) error { return nil }
	}
	for _, name := range n.Skip {
		want.Skip = append(want.Skip, hnsready.Check(name))
	}
	return want
}

// PodNetwork returns the wanted network. It is zero if HNS has shown none of that name.
func (r Reading) PodNetwork() hnsready.Network { return r.Network.Network(r.want()) }

func (r *reader) network(ctx context.Context) {
	want := r.want()
	if r.Needs.Boot {
		want.Leftover = r.readBoot
	}
	var first hnsready.Verdict // the first that does not pass
	for v := range r.Network.Read(ctx, r, want) {
		if first.Check == "" && !v.Ready() {
			first = v
		}
		if v.Failed() && !r.limits.PastFailures {
			break
		}
	}
	if first.Check != "" {
		r.Pass = boot.ReadPass(r.subject.Machine, r.Needs.Network)
	}
	if r.usesLink() || first.Check == hnsready.CheckNetwork { // the adapters can say why it is missing
		r.Network.Adapters.Ask(func() ([]hnsready.Adapter, error) { return r.Adapters(ctx) })
	}
}

func (r *reader) readBoot(ctx context.Context, n hnsready.Network) error {
	ctx, cancel := context.WithTimeout(ctx, r.limits.forRead())
	defer cancel()
	s := r.subject
	r.Boot = answer.From(answer.Within(ctx, stateLimit, func() (boot.Facts, error) {
		return boot.Read(s.Machine, n, s.Needs.Markers, s.BinDirs), nil
	}))
	if r.Boot.Fault != nil { // nil unless the look's time is over: a hung state folder must not hold pods
		return ctx.Err()
	}
	return r.heldAsLeftover(n)
}

// heldAsLeftover returns why n holds pods, or nil.
func (r Reading) heldAsLeftover(n hnsready.Network) error {
	why, left := r.Boot.Value.Leftover(n.ID, r.Needs.Markers), r.Boot.Value.GraceLeft
	if why == "" || left <= 0 {
		return nil
	}
	return fmt.Errorf("%s; pods may use it within %.0f min", why, math.Ceil(left.Minutes()))
}

// networkVerdicts are hnsready's, with what only the profile and this boot's memory can add.
func networkVerdicts(r Reading) hnsready.Verdicts {
	want, facts := r.want(), r.Network
	if r.Boot.Known() {
		facts.Leftover.Fault = answer.FaultOf(r.heldAsLeftover(r.PodNetwork()))
	}
	if !r.HasHNS {
		return append(linkVerdicts(r), facts.Judge(want)...)
	}
	verdicts := facts.Judge(want)
	network := refine(r, verdicts.Of(hnsready.CheckNetwork))
	if network.Reason == LeftToPlugin {
		verdicts = judgeAround(network, facts, want)
	}
	for i, v := range verdicts {
		verdicts[i] = refine(r, v)
	}
	return verdicts
}

func refine(r Reading, v hnsready.Verdict) hnsready.Verdict {
	switch {
	case v.Check == hnsready.CheckBoot && v.Ready():
		return acceptedLeftover(r, v)
	case v.Check == hnsready.CheckNetwork && v.Reason == hnsready.Missing:
		v.Remedy = cmp.Or(whyNoNetwork(r), v.Remedy)
		return unlessLeftToPlugin(r, v)
	case v.Check == hnsready.CheckNetwork && v.Failed(), v.Check == hnsready.CheckEndpoint && v.Reason == hnsready.Missing:
		return unlessLeftToPlugin(r, v)
	}
	return v
}

// judgeAround runs the other checks as if that of the network were skipped, and puts its verdict among them.
func judgeAround(network hnsready.Verdict, facts hnsready.Facts, want hnsready.Want) hnsready.Verdicts {
	want.Skip = append(want.Skip, hnsready.CheckNetwork)
	verdicts, order := append(facts.Judge(want), network), hnsready.Checks()
	slices.SortFunc(verdicts, func(a, b hnsready.Verdict) int {
		return slices.Index(order, a.Check) - slices.Index(order, b.Check)
	})
	return verdicts
}

// acceptedLeftover adds a warning if the boot check passes only because its grace is over or its state is unreadable.
func acceptedLeftover(r Reading, v hnsready.Verdict) hnsready.Verdict {
	why := r.Boot.Value.Leftover(r.PodNetwork().ID, r.Needs.Markers)
	switch {
	case r.Boot.Fault != nil:
		v.Reason, v.Seen = hnsready.Unreadable, "leaving out the boot check: reading the state folder got no answer"
		v.Remedy = "its disk is hung or overloaded"
	case why != "":
		v.Reason, v.Remedy = hnsready.Leftover, "see why the start-up of "+r.Needs.Agent.Name+" has not run"
		v.Seen = fmt.Sprintf("accepting HNS network %s, which is left over from before this boot: %s", r.Needs.Network, why)
	}
	return v
}
