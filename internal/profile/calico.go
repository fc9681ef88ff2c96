package profile

import (
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Calico wraps calico.
var Calico = Profile{
	Name:      "calico-win",
	InstallAs: "hnsgate-calico", // Calico's operator deletes calico*.exe each time it starts
	Plugins:   []string{"calico"},
	Usual:     calicoNetwork,
	implied:   calicoNeeds,
}

// Calico's start-up makes this network whatever the config is called. One named
// after the config is made by ADD, so waiting for it would never end.
var calicoNetwork = gate.Needs{
	Network: "Calico", Boot: true, RemadeByADD: true, EndpointOn: []hnsready.Type{hnsready.Overlay, hnsready.L2Bridge},
	Placeholder: placeholder,
	Cleanup:     calicoCleanup, Agent: calicoNode,
}

// From Calico 3.33 on there is no calico-node, and Felix is "calico.exe component felix".
var calicoNode = gate.Agent{
	Name: "Calico's node service", Process: "calico-node", Shared: "calico", Parts: []string{"felix"},
}

// placeholder is the network that the scripts of both Calico and flannel make first.
const placeholder = "External"

func calicoNeeds(c netconf.Config) gate.Needs {
	n := calicoNetwork
	switch mode := c.Entry.Text("mode"); {
	case mode == "none":
		n = gate.Needs{Agent: n.Agent}
	case mode == "vxlan":
		n.Type = hnsready.Overlay
	case mode != "" || c.IsComplete():
		n.Type, n.Agent.Parts = hnsready.L2Bridge, []string{"felix", "confd"}
	}
	if string(c.Entry.Get("nodename_file_optional")) != "true" {
		n.NodenameFile = c.Entry.Text("nodename_file")
		if n.NodenameFile == "" && c.IsComplete() {
			n.NodenameFile = "/var/lib/calico/nodename"
		}
	}
	return n
}
