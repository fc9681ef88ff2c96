package gate

import (
	"context"
	"slices"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// These are the checks beside those of package hnsready. Configs and scripts depend on their spelling.
const (
	CheckSource     hnsready.Check = "source"
	CheckFiles      hnsready.Check = "files"
	CheckSubnetFile hnsready.Check = "subnet-file"
	CheckNodename   hnsready.Check = "nodename"
	CheckPlugin     hnsready.Check = "plugin"
	// CheckConfirm is the only one that comes after the real plugin.
	CheckConfirm hnsready.Check = "confirm"
)

var (
	fileChecks    = []hnsready.Check{CheckSource, CheckFiles, CheckSubnetFile, CheckNodename}
	networkChecks = []hnsready.Check{
		hnsready.CheckHNS, hnsready.CheckNetwork, hnsready.CheckBoot, hnsready.CheckSubnet,
		hnsready.CheckManagementIP, hnsready.CheckInterface, hnsready.CheckNodeIP, hnsready.CheckEndpoint,
	}
	pluginChecks = []hnsready.Check{CheckPlugin, CheckConfirm}
)

func isOfNetwork(check hnsready.Check) bool {
	return slices.Contains(networkChecks, check)
}

// Skippable returns the names of all checks, in order.
func Skippable() []string {
	var names []string
	for _, check := range slices.Concat(fileChecks, networkChecks, pluginChecks) {
		names = append(names, string(check))
	}
	return names
}

// check is one of the gate's own.
type check struct {
	name hnsready.Check
	// expected is the default for the verdict's Expected.
	expected string
	// read puts what judge needs into the Reading. Nothing else touches the node.
	read func(*reader, context.Context)
	// judge returns a zero verdict if it has nothing to examine.
	judge func(Reading) hnsready.Verdict
}

// ofFiles come first, so that HNS is left alone until the agent has written its files.
var ofFiles = []check{
	{
		name:     CheckSource,
		expected: "the followed config has an entry for the real plugin",
		judge:    sourceIsUsable,
	},
	{
		name:     CheckFiles,
		expected: "every listed file exists",
		read:     (*reader).readFiles,
		judge:    filesExist,
	},
	{
		name:     CheckSubnetFile,
		expected: "a complete and valid subnet.env",
		read:     (*reader).readSubnetFile,
		judge:    subnetFileIsValid,
	},
	{
		name:     CheckNodename,
		expected: "the file exists",
		read:     (*reader).readNodename,
		judge:    nodenameExists,
	},
}

// ofLink take the place of the checks of HNS on Linux.
var ofLink = []check{
	{
		name:     hnsready.CheckNetwork,
		expected: "the link is up",
		read:     (*reader).readAdapters,
		judge:    linkIsUp,
	},
	{
		name:     hnsready.CheckSubnet,
		expected: "the link has an address of the lease",
		read:     (*reader).readAdapters,
		judge:    linkHasLease,
	},
}

// ofPlugin comes last.
var ofPlugin = check{
	name:     CheckPlugin,
	expected: "the real plugin is in the bin folder",
	read:     (*reader).readPlugin,
	judge:    pluginIsThere,
}
