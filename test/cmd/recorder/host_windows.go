package main

import (
	"cmp"
	"errors"
	"log"
	"net"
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

// What the node's config and the cluster would give a real plugin.
const subnet = "10.42.2.0/24"

// nodeIP is the address that HNS would bind a new network to.
func nodeIP() string {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if ip, _, _ := strings.Cut(address.String(), "/"); strings.HasPrefix(ip, "192.0.2.") {
			return ip
		}
	}
	return ""
}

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
	if err == nil && script.Calico && calicoReplaces(network, script.Makes) {
		err = network.Delete()
		if err == nil {
			err = hcn.NetworkNotFoundError{}
		}
	}
	if hcn.IsNotFoundError(err) && script.Makes != "" {
		network, err = (&hcn.HostComputeNetwork{
			Name: networkName, Type: hcn.NetworkType(script.Makes), Ipams: []hcn.Ipam{{Subnets: []hcn.Subnet{{IpAddressPrefix: subnet, Routes: []hcn.Route{{NextHop: "10.42.2.1", DestinationPrefix: "0.0.0.0/0"}}}}}},
			Policies: []hcn.NetworkPolicy{{Type: hcn.ProviderAddress, Settings: []byte(`{"ProviderAddress":"` + nodeIP() + `"}`)}},
		}).Create()
	}
	if err == nil && script.Calico {
		err = prepareCalico(network)
	}
	if err != nil {
		return err
	}
	_, err = network.CreateEndpoint(&hcn.HostComputeEndpoint{Name: name})
	if err == nil && script.Calico {
		// That makes 20 calls, or 13 under BGP. It succeeds whatever happens to the network in this second half.
		chat(map[hcn.NetworkType]int{hcn.Overlay: 12, hcn.L2Bridge: 5}[network.Type])
	}
	return err
}

// prepareCalico fails without a management IP, and makes the host's endpoint if that is missing.
func prepareCalico(network *hcn.HostComputeNetwork) error {
	for began := time.Now(); ; time.Sleep(time.Second) {
		v1, err := hcsshim.GetHNSNetworkByName(network.Name)
		if err == nil && v1.ManagementIP != "" {
			break
		} else if err != nil || network.Type == hcn.Overlay || time.Since(began) > 30*time.Second { // only under BGP does it wait
			return cmp.Or(err, errors.New("the network has no management IP"))
		}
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

// calicoReplaces goes by the subnet. Only under VXLAN does Calico also look at the type.
func calicoReplaces(network *hcn.HostComputeNetwork, wantedType string) bool {
	return network.Ipams[0].Subnets[0].IpAddressPrefix != subnet || wantedType == "Overlay" && network.Type != hcn.Overlay
}
