// Package profile has what the gate knows of a particular CNI: what its config says that the node must have.
package profile

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// Profile is the part in which flannel-win and calico-win differ.
type Profile struct {
	Name      string     // of the program
	InstallAs string     // its file name in the bin folder, without .exe
	Plugins   []string   // the real plugins that install wraps; the first is the default
	Usual     gate.Needs // for a command that finds no config

	implied func(netconf.Config) gate.Needs
}

// Needs returns what the entry implies, overruled by its settings.
func (p Profile) Needs(c netconf.Config) gate.Needs {
	n := p.implied(c)
	n.Network, n.Link = cmp.Or(c.Network, n.Network), c.Network
	n.Type = cmp.Or(c.NetworkType, n.Type)
	n.NodeIP, n.NodeIPGiven = cmp.Or(c.NodeIP, providerAddress(c)), c.NodeIP.IsValid()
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

// Policies returns the values of an entry's endpoint policies, in their v2 or v1 form.
// flannel passes on only those inside its delegate.
func Policies(c netconf.Config) (values []jsonobj.Object) {
	parent := c.Entry
	if strings.Contains(netconf.PluginName(c.Plugin), "flannel") {
		parent = parent.Object("delegate")
	}
	for _, policy := range slices.Concat(parent.Objects("policies"), parent.Objects("additionalArgs")) {
		values = append(values, policy.Object("value"))
	}
	return values
}

// providerAddress finds the node's IP among the policies. Templates sometimes leave it empty.
func providerAddress(c netconf.Config) netip.Prefix {
	for _, value := range Policies(c) {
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

// Named returns the profile of the program with this name. It is zero if there is none.
func Named(name string) Profile {
	return map[string]Profile{Flannel.Name: Flannel, Calico.Name: Calico}[name]
}

// Entry is a plugin entry of a CNI config, as one of hnsgate's programs takes it.
type Entry struct {
	netconf.Config
	Profile Profile
	BinDirs []string
	// IsUnwrapped is set if the entry names the real plugin, so that no runtime calls hnsgate for it.
	IsUnwrapped bool
}

// Parse reads an entry as a runtime passes it. With an error see [netconf.Parse].
func (p Profile) Parse(entry []byte, binDirs []string) (Entry, error) {
	conf, err := netconf.Parse(entry, p.Plugins[0])
	return Entry{Config: conf, Profile: p, BinDirs: binDirs}, err
}

// Needs returns what the entry requires of the node. Those of a zero config are the usual ones.
func (e Entry) Needs() gate.Needs {
	n := e.Profile.Usual
	if e.Entry != nil {
		n = e.Profile.Needs(e.Config)
	}
	n.BinDirs = e.BinDirs
	n.IsNotEnforced = e.IsUnwrapped || e.DelegateOnTimeout
	return n
}

// Follow returns e with the real plugin's entry as its source has that now. With an error it returns e itself.
func (e Entry) Follow(ctx context.Context, limit time.Duration) (Entry, error) {
	path := e.Source
	if path == "" {
		return e, nil
	}
	source, err := answer.Within(ctx, limit, func() (netconf.File, error) { return netconf.LoadFile(path) })
	if err != nil {
		return e, err
	}
	// The distribution may have changed to another of the plugins that this program wraps.
	isNamed := func(entry jsonobj.Object) bool { return netconf.Type(entry) == netconf.PluginName(e.Plugin) }
	followed, i := e, slices.IndexFunc(source.Entries, isNamed)
	if other := e.Profile.WrappableIn(source); i < 0 && other >= 0 {
		i = other
		if slices.Contains(e.Profile.Plugins, netconf.PluginName(e.Plugin)) {
			followed.Plugin = netconf.Type(source.Entries[i])
		}
	} else if i < 0 { // it may have been wrapped by hand
		i = e.Profile.WrapperIn(source)
	}
	if i < 0 {
		err := fmt.Errorf("it has no entry of type %s, only %.40q", e.Plugin, source.Types())
		return e, &fs.PathError{Op: "follow", Path: path, Err: err}
	}
	followed.Config = followed.WithEntry(source.Entries[i])
	return followed, nil
}

// Look reads the source, and runs the checks that follow from it.
func (e Entry) Look(ctx context.Context, m gate.Machine, limits gate.Limits) (followed Entry, look gate.Look) {
	followed, err := e.Follow(ctx, limits.ForRead())
	source := gate.File{Path: e.Source, Fault: files.FaultOf(err)}
	return followed, gate.Subject{Machine: m, Needs: followed.Needs(), Source: source}.Look(ctx, limits)
}
