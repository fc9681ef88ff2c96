package hnsready

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
)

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
	return []check{
		{CheckHNS, "HNS answers", usesHNS, "", l.hnsAnswers, nil},
		{CheckNetwork, "a network of that name and type", usesHNS, CheckHNS, l.networkExists, nil},
		{CheckBoot, "a network made since this boot", usesHNS && l.Leftover != nil, CheckNetwork, l.notLeftover, nil},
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
