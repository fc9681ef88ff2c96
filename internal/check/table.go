// Package check has the one table of checks, and takes a look over it.
package check

import (
	"context"
	"slices"
)

// Check is one row of the table.
type Check struct {
	Name  string
	Means string // what must be so
	// BuildsOn names the check that finds what this one examines.
	BuildsOn string
	Reads    Input
	WakesOn  Wake
	// RunIfSkipped is for a check whose findings later ones need. Only its result is dropped.
	RunIfSkipped bool

	Applies func(*Look) bool
	Run     func(*Look, context.Context) Result
	// RunAlone, if set, takes the place of Run when there is nothing to build on and that is no fault.
	RunAlone func(*Look, context.Context) Result
}

// Input is what a check reads.
type Input int

// The inputs.
const (
	Files Input = iota
	HNS
	Adapters
)

// Wake is what ends a pause while the check fails.
type Wake int

// The ways to wake.
const (
	Timer         Wake = iota // nothing cheaper than a look tells
	FileChange                // of one of Look.Paths
	NetworkChange             // in HNS's list of networks
	AddressChange             // on an adapter
)

// The names that other code refers to. Configs and scripts depend on their spelling.
const (
	Source       = "source"
	SubnetFile   = "subnet-file"
	HNSAnswers   = "hns"
	Network      = "network"
	ManagementIP = "management-ip"
	Interface    = "interface"
	Plugin       = "plugin"
)

// All is the table, in the order of a look. A name has two rows where Linux has a check of its own.
var All = []Check{
	{Name: Source, Means: "the followed config has an entry for the real plugin", WakesOn: FileChange, RunIfSkipped: true,
		Applies: func(l *Look) bool { return l.Config.Source != "" }, Run: (*Look).source},
	{Name: "files", Means: "all exist", WakesOn: FileChange,
		Applies: func(l *Look) bool { return len(l.Needs.Files) > 0 }, Run: (*Look).files},
	{Name: SubnetFile, Means: "whole and valid", WakesOn: FileChange, RunIfSkipped: true,
		Applies: func(l *Look) bool { return l.Needs.SubnetFile != "" }, Run: (*Look).subnetFile},
	{Name: "nodename", Means: "the file exists", WakesOn: FileChange,
		Applies: func(l *Look) bool { return l.Needs.NodenameFile != "" }, Run: (*Look).nodename},
	{Name: HNSAnswers, Means: "HNS answers", Reads: HNS,
		Applies: (*Look).usesHNS, Run: (*Look).hnsAnswers},
	{Name: Network, Means: "a network of that name and type", BuildsOn: HNSAnswers, Reads: HNS, WakesOn: NetworkChange, RunIfSkipped: true,
		Applies: (*Look).usesHNS, Run: (*Look).networkExists},
	{Name: Network, Means: "the link is up", Reads: Adapters, RunIfSkipped: true,
		Applies: (*Look).usesLink, Run: (*Look).linkIsUp},
	{Name: "boot", Means: "a network made since this boot", BuildsOn: Network, Reads: HNS, WakesOn: NetworkChange,
		Applies: func(l *Look) bool { return l.usesHNS() && l.Needs.Boot }, Run: (*Look).notLeftover},
	{Name: "subnet", Means: "the network has the node's subnet", BuildsOn: Network, Reads: HNS,
		Applies: func(l *Look) bool { return l.usesHNS() && l.Needs.Subnet.IsValid() }, Run: (*Look).subnet},
	{Name: "subnet", Means: "the link has an address of the lease", BuildsOn: Network, Reads: Adapters,
		Applies: func(l *Look) bool { return l.usesLink() && l.leases() != nil }, Run: (*Look).linkSubnet},
	{Name: ManagementIP, Means: "an address outside 169.254.0.0/16", BuildsOn: Network, Reads: HNS, WakesOn: NetworkChange, RunIfSkipped: true,
		Applies: (*Look).usesHNS, Run: (*Look).managementIP},
	{Name: Interface, Means: "an adapter that is up holds the management IP", BuildsOn: ManagementIP, Reads: Adapters, WakesOn: AddressChange,
		Applies: (*Look).usesHNS, Run: (*Look).boundAdapter, RunAlone: (*Look).namedAdapter},
	{Name: "node-ip", Means: "the bound adapter holds the node's IP", BuildsOn: ManagementIP, Reads: Adapters, WakesOn: AddressChange,
		Applies: func(l *Look) bool { return l.Needs.NodeIP.IsValid() }, Run: (*Look).nodeIP, RunAlone: (*Look).nodeIPAnywhere},
	{Name: "endpoint", Means: "the host's endpoint is on this network", BuildsOn: Network, Reads: HNS,
		Applies: (*Look).needsEndpoint, Run: (*Look).hostEndpoint},
	{Name: Plugin, Means: "the real plugin is in the bin folder", RunIfSkipped: true,
		Applies: func(l *Look) bool { return l.Needs.Plugin != "" }, Run: (*Look).plugin},
}

// OfTheNetwork returns the checks that read no file.
func OfTheNetwork() []Check {
	return slices.DeleteFunc(slices.Clone(All), func(c Check) bool { return c.Reads == Files })
}

// Names returns the names of the checks, in order.
func Names(checks []Check) (names []string) {
	for _, c := range checks {
		names = append(names, c.Name)
	}
	return slices.Compact(names)
}
