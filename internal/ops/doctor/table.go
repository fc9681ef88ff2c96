package doctor

import (
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// row is a finding that only doctor reports: ADD does not wait for it.
// Its function returns a zero verdict if there is nothing to say.
type row struct {
	group    string
	name     hnsready.Check
	expected string
	judge    func(input) hnsready.Verdict
}

// Other code refers to these findings. Skip is the one finding that cannot be skipped.
const (
	CutOff       hnsready.Check = "cut-off"
	PluginErrors hnsready.Check = "plugin-errors"
	Repair       hnsready.Check = "repair"
	Skip         hnsready.Check = "skip"
)

// table is in the order of the report. The probe, the watcher's lines and the metrics all follow from it.
var table = []row{
	{
		group: "node", name: "agent", judge: agent,
		expected: "the network agent and kube-proxy are running",
	},
	{
		group: "node", name: "routes", judge: routes,
		expected: "an overlay has a route to each other node",
	},
	{
		group: "node", name: "duplicate", judge: duplicates,
		expected: "one network of that name",
	},
	{
		group: "node", name: "host-ip", judge: hostIP,
		expected: "the network is bound to the adapter that has the Node's IP",
	},

	{
		group: "installation", name: "settings", judge: settings,
		expected: "a valid settings file",
	},
	{
		group: "installation", name: "folders", judge: folders,
		expected: "the CNI config is in the folder that the runtime reads",
	},
	{
		group: "installation", name: "config", judge: activeConfig,
		expected: "a config that containerd can load",
	},
	{
		group: "installation", name: "entry", judge: ifConfigured(entryFlaws),
		expected: "an entry that works under containerd",
	},
	{
		group: "installation", name: "policies", judge: policies,
		expected: "policy addresses are valid IPs or CIDRs",
	},
	{
		group: "installation", name: "shadow", judge: ifConfigured(shadow),
		expected: "no config sorts ahead of ours",
	},
	{
		group: "installation", name: "max-conf-num", judge: ifConfigured(maxConfigs),
		expected: "containerd attaches a pod to one config",
	},
	{
		group: "installation", name: "wrapper", judge: ifConfigured(wrapper),
		expected: "the config names the wrapper, and it is in the bin folder",
	},
	{
		group: "installation", name: "binaries", judge: ifConfigured(binaries),
		expected: "every plugin that the config names is in the bin folder",
	},
	{
		group: "installation", name: Skip, judge: skipped,
		expected: "every name in skip is a check or a finding",
	},
	{
		group: "installation", name: "timeout", judge: timeout,
		expected: safeTimeout.String() + " at most",
	},
	{
		group: "installation", name: "follows", judge: follows,
		expected: "hnsgate's config matches its source",
	},
	{
		group: "installation", name: "writable", judge: writable,
		expected: "the state and log folders can be written",
	},

	{
		group: "pods", name: CutOff, judge: cutOff,
		expected: "every running pod has its endpoint",
	},
	{
		group: "pods", name: Repair, judge: repairWorks,
		expected: "a repaired pod gets a network",
	},
	{
		group: "pods", name: "stale-endpoint", judge: staleEndpoints,
		expected: "no remote endpoint has a local pod's address",
	},
	{
		group: "pods", name: "leases", judge: leases,
		expected: "an address is free, and no dead sandbox has one",
	},
	{
		group: "pods", name: PluginErrors, judge: pluginErrors,
		expected: "the real plugin succeeds",
	},
	{
		group: "pods", name: "endpoint-state", judge: endpointStates,
		expected: "every running pod's endpoint is attached",
	},
	{
		group: "pods", name: "dns", judge: dns,
		expected: "a load balancer serves the cluster's DNS",
	},

	{
		group: "cluster", name: "node", judge: ownNode,
		expected: "this Node is not being deleted",
	},
	{
		group: "cluster", name: "node-address", judge: ofOwnNode(addresses),
		expected: "the Node's addresses are on this host",
	},
	{
		group: "cluster", name: "node-adapter", judge: ofOwnNode(nodeAdapter),
		expected: "the network is bound to the adapter that peers send to",
	},
	{
		group: "cluster", name: "node-conflict", judge: ofOwnNode(conflicts),
		expected: "no other Node claims an address of this host",
	},
	{
		group: "cluster", name: "node-cidr", judge: ofOwnNode(podCIDR),
		expected: "the Node's podCIDR is the subnet in subnet.env",
	},
	{
		group: "cluster", name: "peers", judge: ofOwnNode(peers),
		expected: "a route to each other Node's pods, at its address and with this network's VNI",
	},
}

// Names returns the names of the table's findings.
func Names() []string {
	var names []string
	for _, row := range table {
		names = append(names, string(row.name))
	}
	return names
}

// nothing is the verdict of a check that has nothing to say.
var nothing hnsready.Verdict

// unknown is the verdict of a check whose input could not be read.
func unknown(seen string) hnsready.Verdict {
	return hnsready.Verdict{Reason: hnsready.Unreadable, Seen: seen}
}

// CheckSkip returns an error for the first name that is neither a check nor a finding.
func CheckSkip(names []string) error { return netconf.CheckSkip(names, skippable()) }

func skippable() []string { return append(gate.Skippable(), Names()...) }
