package config

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// Needs is what an entry requires of the node. A zero field means no such check.
type Needs struct {
	SubnetFile   string
	NodenameFile string
	HNS          hnsready.Want
	Boot         bool   // the network survives a reboot, only to be deleted
	Delegate     string // the plugin that the real plugin hands the call to
}

// Needs returns what the entry implies, overruled by the settings.
func (c Config) Needs() Needs {
	n := c.Wrapper.Needs(c)
	n.HNS.Network = cmp.Or(c.Network, n.HNS.Network)
	n.HNS.Type = cmp.Or(c.NetworkType, n.HNS.Type)
	n.HNS.NodeIP = cmp.Or(c.NodeIP, providerAddress(c.Entry))
	n.HNS.Interface = c.Interface
	n.HNS.Skip = c.Skip
	return n
}

// complete reports whether a missing key means the real plugin's default. A
// gate-only entry stands beside the real one and cannot see it.
func (c Config) complete() bool { return !c.GateOnly || c.followed }

// FlannelNeeds reads an entry of flannel, or of a plugin that flannel delegates to.
func FlannelNeeds(c Config) Needs {
	n := Needs{HNS: hnsready.Want{Network: c.Entry.Text("name")}}
	attaching := bare(c.Plugin)
	if strings.Contains(attaching, "flannel") { // its releases are named flannel-amd64 and so on
		n.SubnetFile = cmp.Or(c.Entry.Text("subnetFile"), subnetenv.DefaultPath)
		n.HNS.EndpointOn = []hnsready.Type{hnsready.L2Bridge}
		n.Delegate = Type(c.Entry.Object("delegate"))
		if attaching = n.Delegate; attaching == "" && c.complete() {
			attaching = "win-bridge"
		}
	} else {
		n.HNS.Subnet, _ = netip.ParsePrefix(c.Entry.Object("ipam").Text("subnet"))
	}
	switch attaching {
	case "win-overlay", "sdnoverlay":
		n.HNS.Type = hnsready.Overlay
	case "win-bridge", "sdnbridge":
		n.HNS.Type = hnsready.L2Bridge
	}
	return n
}

// CalicoNeeds reads an entry of calico.
func CalicoNeeds(c Config) Needs {
	var n Needs
	if string(c.Entry.Get("nodename_file_optional")) != "true" {
		if n.NodenameFile = c.Entry.Text("nodename_file"); n.NodenameFile == "" && c.complete() {
			n.NodenameFile = "/var/lib/calico/nodename"
		}
	}
	switch mode := c.Entry.Text("mode"); {
	case mode == "none":
		return n
	case mode == "vxlan":
		n.HNS.Type = hnsready.Overlay
	case mode != "" || c.complete():
		n.HNS.Type = hnsready.L2Bridge
	}
	// Calico's start-up makes this network whatever the config is called. One
	// named after the config is made by ADD, so waiting for it would never end.
	n.HNS.Network = "Calico"
	n.HNS.EndpointOn = []hnsready.Type{hnsready.Overlay, hnsready.L2Bridge}
	n.Boot = true
	return n
}

// providerAddress finds the node's IP among the endpoint policies, in their v2 or
// v1 form. Templates sometimes leave it empty.
func providerAddress(entry jsonobj.Object) netip.Prefix {
	for _, holder := range []jsonobj.Object{entry.Object("delegate"), entry} {
		for _, policy := range slices.Concat(holder.Objects("policies"), holder.Objects("additionalArgs")) {
			value := policy.Object("value")
			var address string
			switch strings.ToLower(value.Text("type")) {
			case "provideraddress":
				address = value.Object("settings").Text("providerAddress")
			case "pa":
				address = value.Text("pa")
			}
			if ip, err := ParseIP(address); err == nil && !ip.Addr().IsUnspecified() {
				return ip
			}
		}
	}
	return netip.Prefix{}
}
