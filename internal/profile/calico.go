package profile

import (
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Calico wraps calico.
var Calico = Profile{
	Name: "calico-win",
	// Calico's operator deletes calico*.exe each time it starts.
	InstallAs: "hnsgate-calico",
	Plugins:   []string{"calico"},
	Usual:     calicoNetwork,
	implied:   calicoNeeds,
}

// calicoNetwork is what Calico's start-up makes, whatever the config is called. A network
// that is named after the config is made by ADD, so waiting for it would never end.
var calicoNetwork = gate.Needs{
	Network:     "Calico",
	Boot:        true,
	RemadeByADD: true,
	EndpointOn:  []hnsready.Type{hnsready.Overlay, hnsready.L2Bridge},
	Placeholder: placeholder,
	Cleanup:     calicoCleanup,
	Agent:       calicoNode,
}

// calicoNode is Calico's agent. From 3.33 on there is no calico-node, and Felix is "calico.exe component felix".
var calicoNode = gate.Agent{
	Name:    "Calico's node service",
	Process: "calico-node",
	Shared:  "calico",
	Parts:   []string{"felix"},
}

func calicoNeeds(c netconf.Config) gate.Needs {
	n := calicoNetwork
	mode := c.Entry.Text("mode")
	switch {
	case mode == "none":
		// Calico only enforces policy, and its start-up makes no network.
		n = gate.Needs{Agent: calicoNode}
	case mode == "vxlan":
		n.Type = hnsready.Overlay
	case mode != "" || c.IsComplete():
		// Any other mode is BGP. An entry that is only a gate, and names no mode, fits either type.
		n.Type = hnsready.L2Bridge
		n.Agent.Parts = []string{"felix", "confd"}
	}
	n.NodenameFile = nodenameFile(c)
	return n
}

// nodenameFile returns the file without which Calico's plugin fails, or "" if there is none.
func nodenameFile(c netconf.Config) string {
	if string(c.Entry.Get("nodename_file_optional")) == "true" {
		return ""
	}
	file := c.Entry.Text("nodename_file")
	if file == "" && c.IsComplete() {
		return "/var/lib/calico/nodename"
	}
	return file
}
