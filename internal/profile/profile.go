// Package profile has all that hnsgate knows of a particular CNI: what its
// config says that the node must have.
package profile

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Profile is the part in which flannel-win and calico-win differ.
type Profile struct {
	Name      string   // of the program
	InstallAs string   // its file name in the bin folder, without .exe
	Plugins   []string // the real plugins that install wraps; the first is the default
	Usual     Needs    // for a command that finds no config
	// Findings are the names that "skip" takes beside those of the checks. They are doctor's.
	Findings []string

	implied func(netconf.Config) Needs
}

// Needs is what a config requires of the node. A zero field means no such check.
type Needs struct {
	Files        []string
	SubnetFile   string
	NodenameFile string

	Network     string // in HNS
	Link        string // what stands for it on Linux
	Type        hnsready.Type
	Subnet      netip.Prefix
	Boot        bool            // the network survives a reboot, only to be deleted
	Markers     Markers         // by which a leftover is known that hnsgate has never seen
	Placeholder string          // a network that start-up makes first, to bind the adapter
	MadeByADD   bool            // there is no start-up: the real plugin makes the network
	RemadeByADD bool            `json:"MendedByADD"` // only the real plugin makes a lost network or endpoint again
	EndpointOn  []hnsready.Type // the types of network on which Network + "_ep" must exist

	Interface   string
	NodeIP      netip.Prefix
	NodeIPGiven bool // by the operator, and not just found in a policy

	Plugin    string   // the real plugin
	GateOnly  bool     // no plugin is run
	Delegates []string // the plugins that it calls in turn
	Agent     Agent
	Skip      []string
}

// Markers are what a start-up leaves behind when it deletes the last boot's networks.
type Markers struct {
	// After is a registry value below HKLM that is written after the clean-up.
	After Marker
	// Before is a file, relative to the bin folder, that is written just before it.
	// An old one proves a leftover, and a new one proves nothing.
	Before Marker
}

// Marker is judged by when it was written. Its content is a date in the machine's locale.
type Marker struct {
	Path  string
	IfOld string // what it means if it is from before this boot
}

// Needs returns what the entry implies, overruled by its settings.
func (p Profile) Needs(c netconf.Config) Needs {
	n := p.implied(c)
	n.Network, n.Link = cmp.Or(c.Network, n.Network), c.Network
	n.Type = cmp.Or(c.NetworkType, n.Type)
	n.NodeIP, n.NodeIPGiven = cmp.Or(c.NodeIP, providerAddress(c.Entry)), c.NodeIP.IsValid()
	n.Files, n.Interface, n.Skip, n.GateOnly = c.Files, c.Interface, c.Skip, c.GateOnly
	if ipam := netconf.Type(c.Entry.Object("ipam")); ipam != "" {
		n.Delegates = append(n.Delegates, ipam)
	}
	if !c.GateOnly {
		n.Plugin = c.Plugin
	}
	return n
}

// IsWrapper reports whether entry names this program.
func (p Profile) IsWrapper(entry jsonobj.Object) bool {
	return netconf.Type(entry) == p.Name || netconf.Type(entry) == p.InstallAs
}

// WrapperIn returns the index of the entry in f that names this program, or -1.
func (p Profile) WrapperIn(f netconf.File) int { return slices.IndexFunc(f.Entries, p.IsWrapper) }

// WrappableIn returns the index of the entry in f that this program can wrap, or -1.
func (p Profile) WrappableIn(f netconf.File) int {
	return slices.IndexFunc(f.Entries, func(e jsonobj.Object) bool { return slices.Contains(p.Plugins, netconf.Type(e)) })
}

// WhyNotWrappable is for a file in which WrappableIn finds nothing. kind is the type of its first entry.
func (p Profile) WhyNotWrappable(path, kind string) (reason, remedy string) {
	isFlannels := strings.Contains(kind, "flannel") || strings.HasPrefix(kind, "win-") || strings.HasPrefix(kind, "sdn")
	reason = fmt.Sprintf("%s is a config for %s, which %s does not wrap", path, kind, p.Name)
	switch {
	case kind == "nat":
		return path + " is a NAT config, probably left by containerd's installer",
			"delete it: it sorts first, so pods get NAT addresses in place of the cluster's"
	case strings.Contains(kind, "calico") && p.Name != "calico-win":
		return reason, "use calico-win"
	case isFlannels && p.Name != "flannel-win":
		return reason, "use flannel-win"
	}
	return reason, "if it is a leftover delete it; otherwise put a gate-only entry in it by hand"
}

// policies returns the values of an entry's endpoint policies, in their v2 or v1 form.
func policies(entry jsonobj.Object) (values []jsonobj.Object) {
	for _, parent := range []jsonobj.Object{entry.Object("delegate"), entry} {
		for _, policy := range slices.Concat(parent.Objects("policies"), parent.Objects("additionalArgs")) {
			values = append(values, policy.Object("value"))
		}
	}
	return values
}

// providerAddress finds the node's IP among the policies. Templates sometimes leave it empty.
func providerAddress(entry jsonobj.Object) netip.Prefix {
	for _, value := range policies(entry) {
		var address string
		switch strings.ToLower(value.Text("type")) {
		case "provideraddress":
			address = value.Object("settings").Text("providerAddress")
		case "pa":
			address = value.Text("pa")
		}
		if ip, err := netconf.ParseIP(address); err == nil && !ip.Addr().IsUnspecified() {
			return ip
		}
	}
	return netip.Prefix{}
}

// PluginNames returns all that an ADD of this file runs, except the wrapper. n are the needs of its entry.
func (p Profile) PluginNames(file netconf.File, n Needs) []string {
	names := append([]string{netconf.PluginName(n.Plugin)}, n.Delegates...)
	for _, entry := range file.Entries {
		name := netconf.Type(entry)
		if !p.IsWrapper(entry) {
			names = append(names, name, netconf.Type(entry.Object("ipam")))
		}
		if slices.Contains(p.Plugins, name) { // it may stand beside a gate-only entry
			conf := netconf.Config{Settings: netconf.Settings{Plugin: name}, Entry: entry}
			names = append(names, p.Needs(conf).Delegates...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Named returns the profile of the program with this name. It is zero if there is none.
func Named(name string) Profile {
	return map[string]Profile{Flannel.Name: Flannel, Calico.Name: Calico}[name]
}
