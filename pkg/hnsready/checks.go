package hnsready

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// check is a row of the table of checks. A judge returns a zero verdict if it has nothing to examine.
type check struct {
	name Check
	// expected is the default for Verdict.Expected.
	expected string
	// applies is whether the Want asks for this check.
	applies bool
	// buildsOn is the check that finds what this one examines.
	buildsOn Check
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

	// networks are those that HNS has listed, and found is the wanted one among them.
	networks []Network
	found    Network

	passed map[Check]bool
	// blocked has the checks that have not passed, where a verdict has told the caller why.
	blocked map[Check]bool
}

// checks returns the table of checks, in order.
func (l *look) checks() []check {
	usesHNS := l.Network != ""
	checksBoot := l.Leftover != nil || l.JudgeBoot != nil
	return []check{
		{
			name:     CheckHNS,
			expected: "HNS answers",
			applies:  usesHNS,
			judge:    l.hnsAnswers,
		},
		{
			name:     CheckNetwork,
			expected: "a network of that name and type",
			applies:  usesHNS,
			buildsOn: CheckHNS,
			judge:    l.networkExists,
		},
		{
			name:     CheckBoot,
			expected: "a network made since this boot",
			applies:  usesHNS && checksBoot,
			buildsOn: CheckNetwork,
			judge:    l.notLeftover,
		},
		{
			name:     CheckSubnet,
			expected: "the network has the node's subnet",
			applies:  usesHNS && l.Subnet.IsValid(),
			buildsOn: CheckNetwork,
			judge:    l.subnetMatches,
		},
		{
			name:     CheckManagementIP,
			expected: "an address outside 169.254.0.0/16",
			applies:  usesHNS,
			buildsOn: CheckNetwork,
			judge:    l.hasManagementIP,
		},
		{
			name:       CheckInterface,
			expected:   "an adapter that is up has the management IP",
			applies:    usesHNS,
			buildsOn:   CheckManagementIP,
			judge:      l.boundAdapter,
			judgeAlone: l.namedAdapter,
		},
		{
			name:       CheckNodeIP,
			expected:   "the bound adapter has the node's IP",
			applies:    l.NodeIP.IsValid(),
			buildsOn:   CheckManagementIP,
			judge:      l.nodeIP,
			judgeAlone: l.nodeIPAnywhere,
		},
		{
			name:     CheckEndpoint,
			expected: "the host's endpoint is on this network",
			applies:  usesHNS,
			buildsOn: CheckNetwork,
			judge:    l.hostEndpoint,
		},
	}
}

// Verdicts yields the result of each check that applies, in order. It asks the host only when it gets
// to a check that needs the answer, and asks each question once.
func (w Want) Verdicts(ctx context.Context, host Host) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		l := &look{
			Want:     w,
			ctx:      ctx,
			host:     host,
			adapters: sync.OnceValues(func() ([]Adapter, error) { return host.Adapters(ctx) }),
			passed:   map[Check]bool{},
			blocked:  map[Check]bool{},
		}
		for _, c := range l.checks() {
			v, isReported := l.run(c)
			if !isReported {
				continue
			}
			if !yield(v) {
				return
			}
		}
	}
}

// run runs one check. It returns its verdict, and whether the caller is to see that.
func (l *look) run(c check) (v Verdict, isReported bool) {
	if !l.mustRun(c) {
		return Verdict{}, false
	}
	v = l.judge(c)
	if v.Seen == "" {
		if !l.blocked[c.buildsOn] {
			return Verdict{}, false
		}
		v = notChecked
	}
	v.Check = c.name
	if v.Expected == "" {
		v.Expected = c.expected
	}

	isReported = !l.skips(c.name)
	l.passed[c.name] = v.Ready()
	l.blocked[c.name] = v.Reason == NotChecked || (isReported && !v.Ready())
	return v, isReported
}

func (l *look) skips(name Check) bool { return slices.Contains(l.Skip, name) }

func (l *look) mustRun(c check) bool {
	switch {
	case !c.applies:
		return false
	case c.name == CheckEndpoint && !l.wantsEndpoint():
		return false
	case c.name == CheckNetwork, c.name == CheckManagementIP:
		// Other checks build on these, so they run even if they are skipped.
		return true
	}
	return !l.skips(c.name)
}

// wantsEndpoint reports whether the network needs the host's endpoint or, if it is absent, might need it.
func (l *look) wantsEndpoint() bool {
	if l.found.Name == "" {
		return len(l.EndpointOn) > 0
	}
	return slices.ContainsFunc(l.EndpointOn, l.found.Is)
}

// judge returns the verdict of a check. That is zero if the check has nothing to examine.
func (l *look) judge(c check) Verdict {
	switch {
	case c.buildsOn == "" || l.passed[c.buildsOn]:
		return c.judge()
	case c.judgeAlone == nil || l.blocked[CheckHNS]:
		return Verdict{}
	case l.passed[CheckNetwork] && l.blocked[c.buildsOn]:
		// The network exists but is not bound yet, and the caller has been told so.
		return Verdict{}
	}
	return c.judgeAlone()
}
