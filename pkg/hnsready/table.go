package hnsready

import (
	"cmp"
	"iter"
	"slices"
)

// subject is the input of a check.
type subject struct {
	Want
	facts   Facts
	network Network // zero unless HNS has the wanted one
}

func (s subject) title() string { return "HNS network " + s.Network }

// row is one check. Its functions read nothing and change nothing.
type row struct {
	name  Check
	means string // the default for Verdict.Expected
	reads input
	// buildsOn names the check that finds what this one examines.
	buildsOn Check
	// runIfSkipped is for a check that others build on. Only its verdict is dropped.
	runIfSkipped bool

	applies func(subject) bool
	judge   func(subject) Verdict
	// judgeAlone, if set, replaces judge when the check in buildsOn was skipped or does not apply.
	judgeAlone func(subject) Verdict
}

func usesHNS(s subject) bool { return s.Network != "" }

// checksNodeIP is also true for a Want that names nothing at all, so that this check can say so.
func checksNodeIP(s subject) bool {
	isTheOnlyCheck := !usesHNS(s) && !s.NodeIPIsHint
	return s.NodeIP.IsValid() || isTheOnlyCheck
}

// table is in the order of a look.
var table = []row{{
	name: CheckHNS, means: "HNS answers", reads: networks,
	applies: usesHNS, judge: hnsAnswers,
}, {
	name: CheckNetwork, means: "a network of that name and type", reads: networks,
	buildsOn: CheckHNS, runIfSkipped: true,
	applies: usesHNS, judge: networkExists,
}, {
	name: CheckBoot, means: "a network made since this boot", reads: leftover, buildsOn: CheckNetwork,
	applies: func(s subject) bool { return s.Leftover != nil }, judge: notLeftover,
}, {
	name: CheckSubnet, means: "the network has the node's subnet", reads: networks, buildsOn: CheckNetwork,
	applies: func(s subject) bool { return s.Subnet.IsValid() }, judge: hasSubnet,
}, {
	name: CheckManagementIP, means: "an address outside 169.254.0.0/16", reads: networks,
	buildsOn: CheckNetwork, runIfSkipped: true,
	applies: usesHNS, judge: hasManagementIP,
}, {
	name: CheckInterface, means: "an adapter that is up has the management IP", reads: adapters,
	buildsOn: CheckManagementIP,
	applies:  usesHNS, judge: boundAdapter, judgeAlone: namedAdapter,
}, {
	name: CheckNodeIP, means: "the bound adapter has the node's IP", reads: adapters, buildsOn: CheckManagementIP,
	applies: checksNodeIP,
	judge:   nodeIP, judgeAlone: nodeIPAnywhere,
}, {
	name: CheckEndpoint, means: "the host's endpoint is on this network", reads: endpoints, buildsOn: CheckNetwork,
	applies: needsEndpoint, judge: hostEndpoint,
}}

// Checks returns the names of all checks, in order.
func Checks() (names []Check) {
	for _, row := range table {
		names = append(names, row.name)
	}
	return names
}

var notChecked = Verdict{Reason: NotChecked, Seen: "not checked"}

// walk goes through the table, and calls read ahead of each check that it runs.
func (f *Facts) walk(want Want, read func(input)) iter.Seq[Verdict] {
	current := func() subject { return subject{want, *f, f.Network(want)} }
	run := func(row row, judge func(subject) Verdict) Verdict {
		read(row.reads)
		if !f.has(row.reads) {
			return notChecked
		}
		return judge(current())
	}
	return func(yield func(Verdict) bool) {
		found := map[Check]bool{"": true} // what the check looks for is there
		blocked := map[Check]bool{}       // it is not, and that has been reported
		for _, row := range table {
			skipped := slices.Contains(want.Skip, row.name)
			if !row.applies(current()) || skipped && !row.runIfSkipped {
				continue
			}
			var v Verdict
			switch {
			case found[row.buildsOn]:
				v = run(row, row.judge)
			case blocked[row.buildsOn]:
				v = notChecked
			case row.judgeAlone != nil:
				v = run(row, row.judgeAlone)
			}
			if v.State == Unknown && v.Reason == "" { // there is nothing for it to examine
				continue
			}
			found[row.name] = v.Ready()
			blocked[row.name] = v.Reason == NotChecked || !skipped && !v.Ready()
			v.Check, v.Expected = row.name, cmp.Or(v.Expected, row.means)
			if !skipped && !yield(v) {
				return
			}
		}
	}
}
