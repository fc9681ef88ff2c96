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

// The findings that other code refers to.
const (
	CutOff       hnsready.Check = "cut-off"
	PluginErrors hnsready.Check = "plugin-errors"
	Repair       hnsready.Check = "repair"
	Skip         hnsready.Check = "skip" // the one finding that cannot be skipped
)

// table is in the order of the report. The probe, the watcher's lines and the metrics all follow from it.
var table = []row{
	{"node", "agent", "the network agent and kube-proxy are running", agent},
	{"node", "routes", "an overlay has a route to each other node", routes},
	{"node", "duplicate", "one network of that name", duplicates},
	{"node", "host-ip", "the network is bound to the adapter that has the Node's IP", hostIP},

	{"installation", "settings", "a valid settings file", settings},
	{"installation", "folders", "the CNI config is in the folder that the runtime reads", folders},
	{"installation", "config", "a config that containerd can load", activeConfig},
	{"installation", "entry", "an entry that works under containerd", ifConfigured(entryFlaws)},
	{"installation", "policies", "policy addresses are valid IPs or CIDRs", policies},
	{"installation", "shadow", "no config sorts ahead of ours", ifConfigured(shadow)},
	{"installation", "max-conf-num", "containerd attaches a pod to one config", ifConfigured(maxConfigs)},
	{"installation", "wrapper", "the config names the wrapper, and it is in the bin folder", ifConfigured(wrapper)},
	{"installation", "binaries", "every plugin that the config names is in the bin folder", ifConfigured(binaries)},
	{"installation", Skip, "every name in skip is a check or a finding", skipped},
	{"installation", "timeout", safeTimeout.String() + " at most", timeout},
	{"installation", "follows", "hnsgate's config matches its source", follows},
	{"installation", "writable", "the state and log folders can be written", writable},

	{"pods", CutOff, "every running pod has its endpoint", cutOff},
	{"pods", Repair, "a repaired pod gets a network", repairWorks},
	{"pods", "stale-endpoint", "no remote endpoint has a local pod's address", staleEndpoints},
	{"pods", "leases", "an address is free, and no dead sandbox has one", leases},
	{"pods", PluginErrors, "the real plugin succeeds", pluginErrors},
	{"pods", "endpoint-state", "every running pod's endpoint is attached", endpointStates},
	{"pods", "dns", "a load balancer serves the cluster's DNS", dns},

	{"cluster", "node", "this Node is not being deleted", ownNode},
	{"cluster", "node-address", "the Node's addresses are on this host", ofOwnNode(addresses)},
	{"cluster", "node-adapter", "the network is bound to the adapter that peers send to", ofOwnNode(nodeAdapter)},
	{"cluster", "node-conflict", "no other Node claims an address of this host", ofOwnNode(conflicts)},
	{"cluster", "node-cidr", "the Node's podCIDR is the subnet in subnet.env", ofOwnNode(podCIDR)},
	{"cluster", "peers", "a route to each other Node's pods, at its address and with this network's VNI",
		ofOwnNode(peers)},
}

// Names returns the names of the table's findings.
func Names() (names []string) {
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
