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
	ofBoot   = check{hnsready.CheckBoot, "a network made since this boot", (*reader).boot, notLeftover}
	ofPlugin = check{CheckPlugin, "the real plugin is in the bin folder", (*reader).plugin, pluginIsThere}
)

// run runs the checks in their order, until yield returns false.
func (r *reader) run(ctx context.Context, yield func(hnsready.Verdict) bool) {
	own := func(checks ...check) bool {
		for _, c := range checks {
			isSkipped := r.Needs.Skips(c.name)
			if c.read != nil && r.machine != nil && (!isSkipped || c.name == CheckSubnetFile) { // it has the lease
				c.read(r, ctx)
			}
			if v := c.judge(r.Reading); v.Seen != "" && !isSkipped && !yield(Named(v, c.name, c.expected)) {
				return false
			}
		}
		return true
	}
	if !own(ofFiles...) || r.UsesLink() && !own(ofLink...) {
		return
	}
	isBootDue := r.usesHNS() && r.Needs.Boot && !r.Needs.Skips(hnsready.CheckHNS)
	for v := range r.want().Verdicts(ctx, r) {
		if isBootDue && v.Check != hnsready.CheckHNS && v.Check != hnsready.CheckNetwork {
			if isBootDue = false; !own(ofBoot) {
				return
			}
		}
		if !yield(v) {
			return
		}
	}
	if !isBootDue || own(ofBoot) {
		own(ofPlugin)
	}
}

// Judge runs the checks on what was read. It reads nothing, and gives the same on every system.
func Judge(reading Reading) (l Look) {
	r := &reader{Reading: reading}
	r.run(context.Background(), func(v hnsready.Verdict) bool {
		l.Verdicts = append(l.Verdicts, v)
		return true
	})
	l.Reading = reading
	return l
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
