package main

import (
	"cmp"
	"errors"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/Microsoft/hcsshim"
	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/test/recorder"
)

func started() time.Time {
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(windows.CurrentProcess(), &created, &unused, &unused, &unused); err != nil {
		log.Fatal(err)
	}
	return time.Unix(0, created.Nanoseconds())
}

// What the node's config and the cluster would tell a real plugin.
const (
	subnet = "10.42.2.0/24"
	nodeIP = "192.0.2.10"
)

// attach trusts whatever network has the name, as the real plugins do.
func attach(script recorder.Script, call recorder.Call, networkName string) error {
	name := call.Container + "_" + networkName
	if call.Verb == "DEL" {
		if script.Calico {
			chat(4) // 10 calls in all
		}
		if endpoint, err := hcn.GetEndpointByName(name); err == nil {
			return endpoint.Delete()
		}
	}
	if call.Verb != "ADD" {
		return nil
	}
	network, err := hcn.GetNetworkByName(networkName)
	if err == nil && script.Calico && network.Ipams[0].Subnets[0].IpAddressPrefix != subnet {
		if err = network.Delete(); err == nil {
			err = hcn.NetworkNotFoundError{}
		}
	}
	if hcn.IsNotFoundError(err) && script.Makes != "" {
		network, err = (&hcn.HostComputeNetwork{
			Name: networkName, Type: hcn.NetworkType(script.Makes), Ipams: []hcn.Ipam{{Subnets: []hcn.Subnet{{IpAddressPrefix: subnet, Routes: []hcn.Route{{NextHop: "10.42.2.1", DestinationPrefix: "0.0.0.0/0"}}}}}},
			Policies: []hcn.NetworkPolicy{{Type: hcn.ProviderAddress, Settings: []byte(`{"ProviderAddress":"` + nodeIP + `"}`)}},
		}).Create()
	}
	if err == nil && script.Calico {
		err = prepareCalico(network)
	}
	if err != nil {
		return err
	}
	if _, err = network.CreateEndpoint(&hcn.HostComputeEndpoint{Name: name}); err == nil && script.Calico {
		chat(12) // 20 calls in all. It succeeds whatever happens to the network in this second half.
	}
	return err
}

// prepareCalico fails without a management IP, and makes the host's endpoint if that is missing.
func prepareCalico(network *hcn.HostComputeNetwork) error {
	if v1, err := hcsshim.GetHNSNetworkByName(network.Name); err != nil || v1.ManagementIP == "" {
		return cmp.Or(err, errors.New("the network has no management IP"))
	}
	endpoints, err := hcsshim.HNSListEndpointRequest() // as Calico does, however long that is
	isTheHosts := func(e hcsshim.HNSEndpoint) bool {
		return e.Name == network.Name+"_ep" && strings.EqualFold(e.VirtualNetwork, network.Id)
	}
	if err != nil || slices.ContainsFunc(endpoints, isTheHosts) {
		return err
	}
	_, err = network.CreateEndpoint(&hcn.HostComputeEndpoint{Name: network.Name + "_ep"})
	return err
}

// chat makes calls whose answers do not matter.
func chat(calls int) {
	for range calls {
		_, _ = hcsshim.GetHNSGlobals()
	}
}
