package hnssim

import (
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
	Prefix string `json:"IpAddressPrefix"`
	Routes []routeV2
}

type routeV2 struct{ NextHop, DestinationPrefix string }

type networkV1 struct {
	ID, Name, Type string
	ManagementIP   string `json:",omitempty"`
	Subnets        []subnetV1
}

type subnetV1 struct{ AddressPrefix, GatewayAddress string }

func (n Network) gateway() string {
	prefix, _ := netip.ParsePrefix(n.Subnet)
	return prefix.Addr().Next().String()
}

// v2 puts other nodes' addresses and an unknown policy ahead of the management IP.
func (n Network) v2() networkV2 {
	doc := networkV2{ID: n.ID, Name: n.Name, Type: n.Type, Ipams: []ipamV2{{[]subnetV2{{n.Subnet, []routeV2{{n.gateway(), "0.0.0.0/0"}}}}}}}
	if n.Type == "NAT" {
		doc.Type = ""
	}
	add := func(kind, settings string) {
		doc.Policies = append(doc.Policies, fmt.Appendf(nil, `{"Type":%q,"Settings":{%s}}`, kind, settings))
	}
	for i := range n.RemoteRoutes {
		add("RemoteSubnetRoute", fmt.Sprintf(`"DestinationPrefix":"10.%d.%d.0/24","IsolationId":4096,"ProviderAddress":"198.18.%[1]d.%[2]d",`+
			`"DistributedRouterMacAddress":"0e-2a-c6-12-%02[1]x-%02[2]x"`, 64+i/256, i%256))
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
	return networkV1{strings.ToUpper(n.ID), n.Name, strings.ToLower(n.Type), n.ManagementIP, []subnetV1{{n.Subnet, n.gateway()}}}
}

func (e Endpoint) v2() map[string]json.RawMessage {
	doc := map[string]json.RawMessage{}
	_ = json.Unmarshal(e.Settings, &doc) // it was parsed when the endpoint was made
	for key, value := range map[string]string{"ID": e.ID, "Name": e.Name, "HostComputeNetwork": e.NetworkID, "HostComputeNamespace": e.namespace} {
		doc[key] = fmt.Appendf(nil, "%q", value)
	}
	return doc
}
