package profile

import (
	"cmp"
	"net/netip"
	"runtime"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// Flannel wraps flannel, and the plugins that it delegates to where they are
// used without it, as OpenShift uses win-overlay.
var Flannel = Profile{
	Name:      "flannel-win",
	InstallAs: "flannel-win",
	Plugins:   []string{"flannel", "win-overlay", "win-bridge", "sdnoverlay", "sdnbridge"},
	Usual: gate.Needs{
		SubnetFile: subnetenv.DefaultPath, Network: "flannel.4096", Placeholder: placeholder,
		EndpointOn: []hnsready.Type{hnsready.L2Bridge}, Agent: flanneld,
	},
	implied: flannelNeeds,
}

var flanneld = gate.Agent{Name: "flanneld", Process: "flanneld"}

var defaultDelegates = map[string]string{"windows": "win-bridge", "linux": "bridge"}

func flannelNeeds(c netconf.Config) gate.Needs {
	n := gate.Needs{Network: c.Entry.Text("name"), Placeholder: placeholder}
	attaching := netconf.PluginName(c.Plugin)   // the plugin that makes the pod's endpoint
	if strings.Contains(attaching, "flannel") { // its releases are named flannel-amd64 and so on
		n.SubnetFile = cmp.Or(c.Entry.Text("subnetFile"), subnetenv.DefaultPath)
		n.EndpointOn, n.Agent = []hnsready.Type{hnsready.L2Bridge}, flanneld
		attaching = netconf.Type(c.Entry.Object("delegate"))
		if c.IsComplete() {
			n.Delegates = []string{cmp.Or(attaching, defaultDelegates[runtime.GOOS])}
			if netconf.Type(c.Entry.Object("ipam")) == "" {
				n.Delegates = append(n.Delegates, "host-local")
			}
			attaching = cmp.Or(attaching, "win-bridge")
		}
	} else {
		n.Subnet, _ = netip.ParsePrefix(c.Entry.Object("ipam").Text("subnet"))
		n.MadeByADD = strings.HasPrefix(attaching, "sdn")
	}
	switch attaching {
	case "win-overlay", "sdnoverlay":
		n.Type = hnsready.Overlay
	case "win-bridge", "sdnbridge":
		n.Type = hnsready.L2Bridge
	}
	return n
}
