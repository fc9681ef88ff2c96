package hnssim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
)

const nonPersistent = 8 // a network flag

type networkV2 struct {
	ID, Name string
	Type     string `json:",omitempty"`
	Flags    int
	Ipams    []ipamV2
	Policies []json.RawMessage
}

type ipamV2 struct{ Subnets []subnetV2 }

type subnetV2 struct {
	Prefix   string `json:"IpAddressPrefix"`
	Routes   []routeV2
	Policies []json.RawMessage
}

type routeV2 struct{ NextHop, DestinationPrefix string }

type networkV1 struct {
	ID, Name, Type string
	ManagementIP   string `json:",omitempty"`
	Subnets        []subnetV1
	Policies       []json.RawMessage
}

type endpointV1 struct {
	ID, Name, VirtualNetwork string
	IPAddress                string               `json:",omitempty"`
	IsRemoteEndpoint         bool                 `json:",omitempty"`
	Namespace                *struct{ ID string } `json:",omitempty"`
	State                    int
	Resources                json.RawMessage
}

// resources stands for the many fields that nobody reads. It brings an endpoint to the 1 KB of a real one.
var resources = json.RawMessage(`{"Allocators":"` + strings.Repeat("x", 780) + `"}`)

// v1 has three backends.
func (b LoadBalancer) v1() json.RawMessage {
	id := strings.ToUpper(b.ID)
	return fmt.Appendf(nil, `{"ActivityId":%q,"ID":%[1]q,"IsApplied":false,"References":["/endpoints/%[1]s","/endpoints/%[1]s","/endpoints/%[1]s"],`+
		`"Policies":[{"Type":"ELB","VIPs":[%q],"SourceVIP":"10.42.2.3","Protocol":%d,"InternalPort":%d,"ExternalPort":%[4]d}],"State":2}`,
		id, b.VIP, b.Protocol, b.Port)
}

func (e Endpoint) v1() endpointV1 {
	doc := endpointV1{strings.ToUpper(e.ID), e.Name, strings.ToUpper(e.NetworkID), e.IP, e.Remote, nil, cmp.Or(e.State, 3), resources}
	if e.Namespace != "" {
		doc.Namespace = &struct{ ID string }{strings.ToUpper(e.Namespace)}
	}
	return doc
}

// providerAddress lets a program that creates a network have it bound at once.
func (doc networkV2) providerAddress() string {
	for _, raw := range doc.Policies {
		var policy struct {
			Type     string
			Settings struct{ ProviderAddress string }
		}
		if json.Unmarshal(raw, &policy) == nil && policy.Type == "ProviderAddress" {
			return policy.Settings.ProviderAddress
		}
	}
	return ""
}

// Peer returns the pod subnet and the address of the node that remote route i is for.
func Peer(i int) (subnet, address string) {
	return fmt.Sprintf("10.%d.%d.0/24", 64+i/256, i%256), fmt.Sprintf("198.18.%d.%d", 64+i/256, i%256)
}

// route returns the settings of a remote route, which are the same in both APIs.
func (n Network) route(i int) string {
	subnet, address := Peer(i)
	return fmt.Sprintf(`"DestinationPrefix":%q,"IsolationId":%d,"ProviderAddress":%q,"DistributedRouterMacAddress":"0e-2a-c6-12-%02x-%02x"`,
		subnet, cmp.Or(n.VNI, 4096), address, i/256, i%256)
}

type subnetV1 struct{ AddressPrefix, GatewayAddress string }

func (n Network) gateway() string {
	prefix, _ := netip.ParsePrefix(n.Subnet)
	return prefix.Addr().Next().String()
}

// v2 puts other nodes' addresses and an unknown policy ahead of the management IP.
func (n Network) v2() networkV2 {
	vsid := fmt.Appendf(nil, `{"Type":"VSID","Settings":{"IsolationId":%d}}`, cmp.Or(n.VNI, 4096))
	doc := networkV2{ID: n.ID, Name: n.Name, Type: n.Type, Ipams: []ipamV2{{[]subnetV2{{n.Subnet, []routeV2{{n.gateway(), "0.0.0.0/0"}}, []json.RawMessage{vsid}}}}}}
	if n.Type == "NAT" {
		doc.Type = ""
	}
	add := func(kind, settings string) {
		doc.Policies = append(doc.Policies, fmt.Appendf(nil, `{"Type":%q,"Settings":{%s}}`, kind, settings))
	}
	for i := range n.RemoteRoutes {
		add("RemoteSubnetRoute", n.route(i))
	}
	add("SomethingNew", `"ProviderAddress":7`)
	add("DrMacAddress", `"Address":"00-15-5d-00-00-01"`)
	if n.ManagementIP != "" && !n.V1Only {
		add("ProviderAddress", fmt.Sprintf(`"ProviderAddress":%q`, n.ManagementIP))
	}
	doc.Policies = append(doc.Policies, n.policies...)
	return doc
}

func (n Network) v1() networkV1 {
	doc := networkV1{strings.ToUpper(n.ID), n.Name, strings.ToLower(n.Type), n.ManagementIP, []subnetV1{{n.Subnet, n.gateway()}}, nil}
	for i := range n.RemoteRoutes {
		doc.Policies = append(doc.Policies, fmt.Appendf(nil, `{"Type":"RemoteSubnetRoute",%s}`, n.route(i)))
	}
	return doc
}

func (e Endpoint) v2() map[string]json.RawMessage {
	doc := map[string]json.RawMessage{}
	_ = json.Unmarshal(e.Settings, &doc) // it was parsed when the endpoint was made
	for key, value := range map[string]string{"ID": e.ID, "Name": e.Name, "HostComputeNetwork": e.NetworkID, "HostComputeNamespace": e.Namespace} {
		doc[key] = fmt.Appendf(nil, "%q", value)
	}
	if e.Remote {
		doc["Flags"] = json.RawMessage("1")
	}
	return doc
}
