package hns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// Network is what either API says of a network.
type Network struct {
	ID, Name, Type string
	Subnets        []netip.Prefix
	ManagementIP   netip.Addr
}

// networkDocument has the fields of both APIs.
type networkDocument[P any] struct {
	ID, Name, Type string
	ManagementIP   string
	Subnets        []struct{ AddressPrefix string }
	Ipams          []struct {
		Subnets []struct {
			IPAddressPrefix string
			Policies        []policy
		}
	}
	Policies P
}

// policy is of v2. Its settings are decoded only for the types that are known.
type policy struct {
	Type     string
	Settings json.RawMessage
}

type settings struct {
	ProviderAddress, DestinationPrefix string
	IsolationID                        uint32
}

func settingsOf(policies []policy, kind string) (all []settings) {
	for _, p := range policies {
		var s settings
		if p.Type == kind && json.Unmarshal(p.Settings, &s) == nil {
			all = append(all, s)
		}
	}
	return all
}

var errNoID = errors.New("its answer makes no sense: a network has no ID")

func (d networkDocument[P]) network() Network {
	n := Network{ID: PlainID(d.ID), Name: d.Name, Type: d.Type}
	for _, usual := range []string{"Overlay", "L2Bridge", "L2Tunnel", "NAT"} {
		if strings.EqualFold(d.Type, usual) {
			n.Type = usual
		}
	}
	n.ManagementIP, _ = netip.ParseAddr(d.ManagementIP) // empty until it is assigned
	add := func(cidr string) {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			n.Subnets = append(n.Subnets, prefix)
		}
	}
	for _, subnet := range d.Subnets {
		add(subnet.AddressPrefix)
	}
	for _, ipam := range d.Ipams {
		for _, subnet := range ipam.Subnets {
			add(subnet.IPAddressPrefix)
		}
	}
	return n
}

// NetworkIDs asks v2 for those of this name, or with "" for all. It is the one
// answer about a network that does not hold a route to every other node.
func (c Client) NetworkIDs(ctx context.Context, name string) ([]string, error) {
	return c.enumerate(ctx, "Network", byName(name))
}

// ListNetworks asks v1 for all networks. A node has few.
func (c Client) ListNetworks(ctx context.Context) (networks []Network, err error) {
	documents, err := get[[]networkDocument[[0]struct{}]](ctx, c, "/networks/") // the routes are passed over
	if err != nil {
		return nil, err
	}
	for _, d := range documents {
		if d.ID == "" {
			return nil, errNoID
		}
		networks = append(networks, d.network())
	}
	return networks, nil
}

// Networks returns the networks of this name, and perhaps others. It asks v1, which takes
// one call, and v2, which takes three, unless v1 shows such a network whole.
func (c Client) Networks(ctx context.Context, name string) ([]Network, error) {
	listed, errV1 := c.ListNetworks(ctx)
	isWhole := func(n Network) bool { return n.Name == name && n.ManagementIP.IsValid() && n.Subnets != nil }
	if answer.IsSilence(errV1) || slices.ContainsFunc(listed, isWhole) {
		return listed, errV1
	}
	named, err := c.networksV2(ctx, name)
	if err != nil && errV1 == nil {
		return listed, nil
	}
	others := slices.DeleteFunc(listed, func(n Network) bool {
		return slices.ContainsFunc(named, func(newer Network) bool { return newer.ID == n.ID })
	})
	return append(named, others...), err
}

func (c Client) networksV2(ctx context.Context, name string) (networks []Network, err error) {
	documents, err := queryByName[networkDocument[[]policy]](ctx, c, "Network", name)
	for _, d := range documents {
		if d.ID == "" {
			return nil, errNoID
		}
		// RemoteSubnetRoute policies have a ProviderAddress too: another node's.
		for _, s := range settingsOf(d.Policies, "ProviderAddress") {
			d.ManagementIP = cmp.Or(d.ManagementIP, s.ProviderAddress)
		}
		networks = append(networks, d.network())
	}
	return networks, err
}

// Routing is the VXLAN set-up of an overlay.
type Routing struct {
	VNI    uint32 // 0 if HNS does not say
	Routes []Route
}

// Route sends the traffic for another node's pods to that node.
type Route struct {
	Subnet netip.Prefix
	Node   netip.Addr
	VNI    uint32
}

// Routing returns how an overlay reaches the other nodes.
func (c Client) Routing(ctx context.Context, networkID string) (r Routing, err error) {
	d, err := ask[networkDocument[[]policy]](ctx, c, Call{Query, "Network", networkID})
	for _, s := range settingsOf(d.Policies, "RemoteSubnetRoute") {
		subnet, _ := netip.ParsePrefix(s.DestinationPrefix)
		node, _ := netip.ParseAddr(s.ProviderAddress)
		r.Routes = append(r.Routes, Route{subnet.Masked(), node, s.IsolationID})
	}
	for _, ipam := range d.Ipams {
		for _, subnet := range ipam.Subnets {
			for _, s := range settingsOf(subnet.Policies, "VSID") {
				r.VNI = cmp.Or(r.VNI, s.IsolationID)
			}
		}
	}
	return r, err
}
