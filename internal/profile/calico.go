package profile

import (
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
var calicoNetwork = Needs{
	Network: "Calico", Boot: true, MendedByADD: true, EndpointOn: []hnsready.Type{hnsready.Overlay, hnsready.L2Bridge},
	Agent: Agent{Name: "Calico's node service", Process: "calico-node"},
}

func calicoNeeds(c netconf.Config) Needs {
	n := calicoNetwork
	switch mode := c.Entry.Text("mode"); {
	case mode == "none":
		n = Needs{Agent: n.Agent}
	case mode == "vxlan":
		n.Type = hnsready.Overlay
	case mode != "" || c.IsComplete():
		n.Type = hnsready.L2Bridge
	}
	if string(c.Entry.Get("nodename_file_optional")) != "true" {
		if n.NodenameFile = c.Entry.Text("nodename_file"); n.NodenameFile == "" && c.IsComplete() {
			n.NodenameFile = "/var/lib/calico/nodename"
		}
	}
	return n
}
