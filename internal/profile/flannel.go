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
		SubnetFile:  subnetenv.DefaultPath,
		Network:     "flannel.4096",
		Placeholder: placeholder,
		EndpointOn:  []hnsready.Type{hnsready.L2Bridge},
		Agent:       flanneld,
	},
	implied: flannelNeeds,
}

var flanneld = gate.Agent{Name: "flanneld", Process: "flanneld"}

// defaultDelegates has, by system, the plugin that flannel calls if its config names none.
var defaultDelegates = map[string]string{"windows": "win-bridge", "linux": "bridge"}

// isFlannel reports whether a plugin is flannel's own. Its releases are named flannel-amd64 and so on.
func isFlannel(plugin string) bool {
	return strings.Contains(netconf.PluginName(plugin), "flannel")
}

func flannelNeeds(c netconf.Config) gate.Needs {
	if !isFlannel(c.Plugin) {
		return needsWithoutFlannel(c)
	}
	delegate := netconf.Type(c.Entry.Object("delegate"))
	n := gate.Needs{
		SubnetFile:  cmp.Or(c.Entry.Text("subnetFile"), subnetenv.DefaultPath),
		Network:     c.Entry.Text("name"),
		Type:        networkTypeOf(delegate),
		Placeholder: placeholder,
		EndpointOn:  []hnsready.Type{hnsready.L2Bridge},
		Agent:       flanneld,
	}
	// An entry that is only a gate does not show which defaults flannel will use.
	if !c.IsComplete() {
		return n
	}
	if delegate == "" {
		delegate = defaultDelegates[runtime.GOOS]
		n.Type = hnsready.L2Bridge
	}
	n.Delegates = []string{delegate}
	if netconf.Type(c.Entry.Object("ipam")) == "" {
		n.Delegates = append(n.Delegates, "host-local")
	}
	return n
}

// needsWithoutFlannel returns the needs of one of flannel's delegates that the runtime calls itself.
func needsWithoutFlannel(c netconf.Config) gate.Needs {
	plugin := netconf.PluginName(c.Plugin)
	// A subnet that is absent or invalid is not checked. The real plugin says what is wrong with it.
	subnet, _ := netip.ParsePrefix(c.Entry.Object("ipam").Text("subnet"))
	return gate.Needs{
		Network:     c.Entry.Text("name"),
		Type:        networkTypeOf(plugin),
		Subnet:      subnet,
		Placeholder: placeholder,
		MadeByADD:   strings.HasPrefix(plugin, "sdn"),
	}
}

// networkTypeOf returns the type of network to which a plugin attaches pods, or "" if that is not known.
func networkTypeOf(plugin string) hnsready.Type {
	switch plugin {
	case "win-overlay", "sdnoverlay":
		return hnsready.Overlay
	case "win-bridge", "sdnbridge":
		return hnsready.L2Bridge
	}
	return ""
}
