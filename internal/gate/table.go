// Package gate is what a pod waits for: one table of checks, and one loop that waits for them.
//
// A look reads the node into a [Reading], a plain value. Each check is a function from that to a [Verdict].
// The package knows nothing of CNI configs: it is told the node's [Needs].
package gate

import (
	"cmp"
	"context"
	"iter"
	"slices"
)

// Check names one condition of readiness.
type Check string

// The checks. Configs and scripts depend on their spelling.
const (
	CheckSource       Check = "source"
	CheckFiles        Check = "files"
	CheckSubnetFile   Check = "subnet-file"
	CheckNodename     Check = "nodename"
	CheckHNS          Check = "hns"
	CheckNetwork      Check = "network"
	CheckBoot         Check = "boot"
	CheckSubnet       Check = "subnet"
	CheckManagementIP Check = "management-ip"
	CheckInterface    Check = "interface"
	CheckNodeIP       Check = "node-ip"
	CheckEndpoint     Check = "endpoint"
	CheckPlugin       Check = "plugin"

	// CheckConfirm comes after the real plugin, and so is not in the table.
	CheckConfirm Check = "confirm"
)

// row is one check. Only read touches the node. A judge returns a zero verdict if it has nothing to examine.
type row struct {
	name     Check
	expected string // the default for Verdict.Expected
	// buildsOn names the check that finds what this one examines.
	buildsOn Check
	// runIfSkipped is for a check whose input others use. Only its verdict is dropped.
	runIfSkipped bool

	applies func(Reading) bool // nil is always
	read    func(*reader, context.Context)
	judge   func(Reading) Verdict
	// judgeAlone, if set, takes the place of judge when the check in buildsOn has
	// found nothing and yet does not fail, as when it is skipped or does not apply.
	judgeAlone func(Reading) Verdict
}

// table is in the order of a look.
var table = []row{{
	name: CheckSource, expected: "the followed config has an entry for the real plugin",
	judge: sourceIsUsable,
}, {
	name: CheckFiles, expected: "every listed file exists",
	read: (*reader).files, judge: filesExist,
}, {
	name: CheckSubnetFile, expected: "a complete and valid subnet.env", runIfSkipped: true,
	read: (*reader).subnetFile, judge: subnetFileIsValid,
}, {
	name: CheckNodename, expected: "the file exists",
	read: (*reader).nodename, judge: nodenameExists,
}, {
	name: CheckHNS, expected: "HNS answers",
	applies: Reading.usesHNS, read: (*reader).networks, judge: hnsAnswers,
}, {
	name: CheckNetwork, expected: "a network of that name and type", buildsOn: CheckHNS, runIfSkipped: true,
	applies: Reading.hasNetwork, read: (*reader).adaptersIfNoNetwork, judge: networkExists, judgeAlone: linkIsUp,
}, {
	name: CheckBoot, expected: "a network made since this boot", buildsOn: CheckNetwork,
	applies: Reading.mayBeLeftover, read: (*reader).boot, judge: notLeftover,
}, {
	name: CheckSubnet, expected: "the network has the node's subnet", buildsOn: CheckNetwork,
	applies: Reading.hasSubnet, judge: subnetMatches,
}, {
	name: CheckManagementIP, expected: "an address outside 169.254.0.0/16", buildsOn: CheckNetwork, runIfSkipped: true,
	applies: Reading.usesHNS, judge: hasManagementIP,
}, {
	name: CheckInterface, expected: "an adapter that is up has the management IP", buildsOn: CheckManagementIP,
	applies: Reading.usesHNS, read: (*reader).adapters, judge: boundAdapter, judgeAlone: namedAdapter,
}, {
	name: CheckNodeIP, expected: "the bound adapter has the node's IP", buildsOn: CheckManagementIP,
	applies: Reading.hasNodeIP, read: (*reader).adapters, judge: nodeIP, judgeAlone: nodeIPAnywhere,
}, {
	name: CheckEndpoint, expected: "the host's endpoint is on this network", buildsOn: CheckNetwork,
	applies: Reading.needsEndpoint, read: (*reader).endpoints, judge: hostEndpoint,
}, {
	name: CheckPlugin, expected: "the real plugin is in the bin folder",
	read: (*reader).plugin, judge: pluginIsThere,
}}

var notChecked = Verdict{Reason: NotChecked, Seen: "not checked"}

// verdicts goes through the table, and calls read ahead of each check that it runs.
func (r *Reading) verdicts(read func(row)) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		found := map[Check]bool{"": true} // what the check looks for is there
		blocked := map[Check]bool{}       // it is not, and that has been reported
		for _, row := range table {
			skipped := r.Needs.Skips(row.name)
			if row.applies != nil && !row.applies(*r) || skipped && !row.runIfSkipped {
				continue
			}
			var v Verdict
			switch {
			case found[row.buildsOn]:
				read(row)
				v = row.judge(*r)
			case blocked[row.buildsOn]:
				v = notChecked
			case row.judgeAlone != nil:
				read(row)
				v = row.judgeAlone(*r)
			}
			if v.State == Unknown && v.Reason == "" {
				continue
			}
			found[row.name] = v.Ready() && v.Reason != LeftToPlugin
			blocked[row.name] = v.Reason == NotChecked || !skipped && !v.Ready()
			v.Check, v.Expected = row.name, cmp.Or(v.Expected, row.expected)
			if !skipped && !yield(v) {
				return
			}
		}
	}
}

// Judge runs the checks on what was read. It reads nothing, and gives the same on every system.
func Judge(r Reading) Verdicts { return slices.Collect(r.verdicts(func(row) {})) }

// Skippable returns the names of all checks, in order.
func Skippable() (names []string) {
	for _, row := range table {
		names = append(names, string(row.name))
	}
	return append(names, string(CheckConfirm))
}
