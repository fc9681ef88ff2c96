// Package gate says whether to hold a pod.
//
// A look reads the node into a [Reading], a plain value, and the checks say what is true of that. Those of the
// network are package hnsready's, and this package adds files, the boot and the plugin. [Decide] says what
// to do about their verdicts, and a [Waiter] loops until that is to start or to give up.
//
// The package knows nothing of CNI configs: it is told the node's [Needs].
package gate

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// The checks beside those of package hnsready. Configs and scripts depend on their spelling.
const (
	CheckSource     hnsready.Check = "source"
	CheckFiles      hnsready.Check = "files"
	CheckSubnetFile hnsready.Check = "subnet-file"
	CheckNodename   hnsready.Check = "nodename"
	CheckPlugin     hnsready.Check = "plugin"
	CheckConfirm    hnsready.Check = "confirm" // it comes after the real plugin
)

var (
	fileChecks    = []hnsready.Check{CheckSource, CheckFiles, CheckSubnetFile, CheckNodename}
	networkChecks = []hnsready.Check{
		hnsready.CheckHNS, hnsready.CheckNetwork, hnsready.CheckBoot, hnsready.CheckSubnet,
		hnsready.CheckManagementIP, hnsready.CheckInterface, hnsready.CheckNodeIP, hnsready.CheckEndpoint,
	}
)

func isOfNetwork(check hnsready.Check) bool { return slices.Contains(networkChecks, check) }

// Skippable returns the names of all checks, in order.
func Skippable() (names []string) {
	for _, check := range slices.Concat(fileChecks, networkChecks, []hnsready.Check{CheckPlugin, CheckConfirm}) {
		names = append(names, string(check))
	}
	return names
}

// check is one of the gate's own. Only read touches the node. A judge with nothing to examine gives a zero verdict.
type check struct {
	name     hnsready.Check
	expected string // the default for Verdict.Expected
	read     func(*reader, context.Context)
	judge    func(Reading) hnsready.Verdict
}

var (
	ofFiles = []check{
		{CheckSource, "the followed config has an entry for the real plugin", nil, sourceIsUsable},
		{CheckFiles, "every listed file exists", (*reader).files, filesExist},
		{CheckSubnetFile, "a complete and valid subnet.env", (*reader).subnetFile, subnetFileIsValid},
		{CheckNodename, "the file exists", (*reader).nodename, nodenameExists},
	}
	ofLink = []check{
		{hnsready.CheckNetwork, "the link is up", (*reader).adapters, linkIsUp},
		{hnsready.CheckSubnet, "the link has an address of the lease", (*reader).adapters, linkHasLease},
	}
	ofPlugin = []check{
		{CheckPlugin, "the real plugin is in the bin folder", (*reader).plugin, pluginIsThere},
	}
)

// verdicts yields the result of each check that applies, in order. A check reads the node only when its turn comes.
func (r *reader) verdicts(ctx context.Context) iter.Seq[hnsready.Verdict] {
	stages := []iter.Seq[hnsready.Verdict]{
		r.ownVerdicts(ctx, ofFiles),
		r.linkVerdicts(ctx),
		r.networkVerdicts(ctx),
		r.ownVerdicts(ctx, ofPlugin),
	}
	return func(yield func(hnsready.Verdict) bool) {
		for _, stage := range stages {
			for v := range stage {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func (r *reader) linkVerdicts(ctx context.Context) iter.Seq[hnsready.Verdict] {
	if !r.UsesLink() {
		return r.ownVerdicts(ctx, nil)
	}
	return r.ownVerdicts(ctx, ofLink)
}

// networkVerdicts yields the results of package hnsready's checks.
func (r *reader) networkVerdicts(ctx context.Context) iter.Seq[hnsready.Verdict] {
	return func(yield func(hnsready.Verdict) bool) {
		// This waits until its turn, because the wanted subnet comes from subnet.env.
		want := r.want()
		if r.Needs.Boot {
			want.JudgeBoot = r.judgeBoot
		}
		want.Verdicts(ctx, r)(yield)
	}
}

func (r *reader) ownVerdicts(ctx context.Context, checks []check) iter.Seq[hnsready.Verdict] {
	return func(yield func(hnsready.Verdict) bool) {
		for _, c := range checks {
			v := r.run(ctx, c)
			if v.Seen == "" {
				continue
			}
			if !yield(v) {
				return
			}
		}
	}
}

// run returns the verdict of one check. It is zero if the check is skipped, or has nothing to examine.
func (r *reader) run(ctx context.Context, c check) hnsready.Verdict {
	isSkipped := r.Needs.Skips(c.name)
	// The subnet check needs the lease in subnet.env, even if the file's own check is skipped.
	isNeeded := !isSkipped || c.name == CheckSubnetFile
	if isNeeded && c.read != nil && r.machine != nil {
		c.read(r, ctx)
	}
	if isSkipped {
		return hnsready.Verdict{}
	}
	return Named(c.judge(r.Reading), c.name, c.expected)
}

// Judge runs the checks on what was read. It reads nothing, and gives the same on every system.
func Judge(reading Reading) Look {
	r := &reader{Reading: reading}
	return Look{Verdicts: slices.Collect(r.verdicts(context.Background())), Reading: reading}
}

// The reasons beside those of package hnsready. Scripts depend on the spelling.
const (
	NotWritten   hnsready.Reason = "not-written" // the agent has not written its file, or not all of it
	LeftToPlugin hnsready.Reason = "handed-over" // it is missing, and the real plugin will make it
)

// NotChecked is the verdict of a check that depends on one which did not pass.
var NotChecked = hnsready.Verdict{Reason: hnsready.NotChecked, Seen: "not checked"}

// Warn returns a verdict that passes, but that an operator should see.
func Warn(reason hnsready.Reason, seen, remedy string) hnsready.Verdict {
	return hnsready.Verdict{State: hnsready.Passes, Reason: reason, Seen: seen, Remedy: remedy}
}

// noAnswer returns the verdict of a check whose read has timed out.
func noAnswer(what, remedy string) hnsready.Verdict {
	return hnsready.Verdict{Reason: hnsready.NoAnswer, Seen: what + " got no answer", Remedy: remedy}
}

// Expecting returns v with a text for what should have been seen.
func Expecting(v hnsready.Verdict, text string) hnsready.Verdict {
	v.Expected = text
	return v
}

// Named returns v as the verdict of a check. expected is a default.
func Named(v hnsready.Verdict, check hnsready.Check, expected string) hnsready.Verdict {
	v.Check, v.Expected = check, cmp.Or(v.Expected, expected)
	return v
}

// Warns reports whether a check passes only with a warning.
func Warns(v hnsready.Verdict) bool { return v.Ready() && v.Reason != "" }

// Verdicts are those of one look, in order.
type Verdicts []hnsready.Verdict

// Of returns the verdict of a check. It is zero if the check did not run.
func (all Verdicts) Of(check hnsready.Check) hnsready.Verdict {
	return all.first(func(v hnsready.Verdict) bool { return v.Check == check })
}

func (all Verdicts) first(fits func(hnsready.Verdict) bool) hnsready.Verdict {
	if i := slices.IndexFunc(all, fits); i >= 0 {
		return all[i]
	}
	return hnsready.Verdict{}
}
