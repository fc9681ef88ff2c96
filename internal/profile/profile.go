// Package profile has what the gate knows of a particular CNI: what its config says that the node must have.
package profile

import (
	"slices"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// placeholder is the network that the scripts of both Calico and flannel make first.
const placeholder = "External"

// Profile is the part in which flannel-win and calico-win differ.
type Profile struct {
	// Name is the name of the program.
	Name string
	// InstallAs is its file name in the bin folder, without .exe.
	InstallAs string
	// Plugins are the real plugins that install wraps. The first is the default.
	Plugins []string
	// Usual are the needs for a command that finds no config.
	Usual gate.Needs

	// implied returns the needs that follow from an entry, without its settings.
	implied func(netconf.Config) gate.Needs
}

// Named returns the profile of the program with this name. It is zero if there is none.
func Named(name string) Profile {
	switch name {
	case Flannel.Name:
		return Flannel
	case Calico.Name:
		return Calico
	}
	return Profile{}
}

// Needs returns what the entry implies, overruled by its settings.
func (p Profile) Needs(c netconf.Config) gate.Needs {
	n := p.implied(c)
	if c.Network != "" {
		n.Network = c.Network
		n.Link = c.Network
	}
	if c.NetworkType != "" {
		n.Type = c.NetworkType
	}
	if c.NodeIP.IsValid() {
		n.NodeIP = c.NodeIP
		n.NodeIPGiven = true
	} else {
		n.NodeIP = providerAddress(c)
	}
	n.Files = c.Files
	n.Interface = c.Interface
	n.Skip = c.Skip
	n.GateOnly = c.GateOnly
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
	plugin := netconf.Type(entry)
	return plugin == p.Name || plugin == p.InstallAs
}

// WrapperIn returns the index of the entry in f that names this program, or -1.
func (p Profile) WrapperIn(f netconf.File) int {
	return slices.IndexFunc(f.Entries, p.IsWrapper)
}

// WrappableIn returns the index of the entry in f that this program can wrap, or -1.
func (p Profile) WrappableIn(f netconf.File) int {
	return slices.IndexFunc(f.Entries, func(entry jsonobj.Object) bool {
		return slices.Contains(p.Plugins, netconf.Type(entry))
	})
}
