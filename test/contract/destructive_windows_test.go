package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/Microsoft/hcsshim/hcn"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const networkName = "hnsgate-contract"

func refuseAPodNetwork() error {
	networks, err := allNetworks()
	if i := slices.IndexFunc(networks, isPodNetwork); i >= 0 {
		return errors.New("this node has the pod network " + networks[i].Name)
	}
	return err
}

// makeNetwork makes an overlay, which ends with the trial. It is not persistent, so a reboot also removes it.
func makeNetwork(t *trial) *hcn.HostComputeNetwork {
	t.needs(*destructive, "-destructive")
	n, err := (&hcn.HostComputeNetwork{
		Name: networkName, Type: hcn.Overlay, Flags: hcn.EnableNonPersistent, SchemaVersion: hcn.V2SchemaVersion(),
		Ipams: []hcn.Ipam{{Type: "Static", Subnets: []hcn.Subnet{{
			IpAddressPrefix: "198.19.0.0/20", Routes: []hcn.Route{{NextHop: "198.19.0.1", DestinationPrefix: "0.0.0.0/0"}},
			Policies: []json.RawMessage{json.RawMessage(`{"Type": "VSID", "Settings": {"IsolationId": 4096}}`)},
		}}}},
	}).Create()
	t.needs(err == nil, fmt.Sprint("a machine on which an overlay can be made: ", err))
	t.Cleanup(func() {
		if _, err := hcn.GetNetworkByID(n.Id); err == nil {
			t.must(n.Delete())
		}
	})
	eventually(func() bool {
		networks, _ := hnsready.Local{}.Networks(t.ctx(), networkName)
		return slices.ContainsFunc(networks, func(n hnsready.Network) bool { return n.Name == networkName && n.ManagementIP.IsValid() })
	})
	return n
}

// addEndpoints makes one as for a pod, and remote ones. The first of those is named as Calico's.
func addEndpoints(t *trial, n *hcn.HostComputeNetwork, remote int) {
	for i := range remote + 1 {
		e := hcn.HostComputeEndpoint{
			Name: fmt.Sprint("endpoint", i, "_", networkName), SchemaVersion: hcn.V2SchemaVersion(),
			IpConfigurations: []hcn.IpConfig{{IpAddress: fmt.Sprintf("198.19.%d.%d", 1+i/250, 2+i%250)}},
		}
		if i > 0 {
			e.Flags, e.MacAddress = hcn.EndpointFlagsRemoteEndpoint, fmt.Sprintf("0E-2A-C6-13-%02X-%02X", i/256, i%256)
			e.Policies = []hcn.EndpointPolicy{{Type: hcn.NetworkProviderAddress, Settings: json.RawMessage(`{"ProviderAddress": "192.0.2.1"}`)}}
		}
		if i == 1 {
			e.Name = networkName + "_ep"
		}
		_, err := n.CreateEndpoint(&e)
		t.needs(err == nil, fmt.Sprint("a machine on which endpoints can be made: ", err))
	}
}

func TestANetworkThatIsMadeAgain(test *testing.T) {
	t := assume(test, "A network that is made again has a new ID, and its endpoints are gone")
	first := makeNetwork(t)
	addEndpoints(t, first, 0)
	t.must(first.Delete())
	second := makeNetwork(t)
	left, err := client.EndpointsNamed(t.ctx(), "endpoint0_"+networkName)
	t.confirmedIf(first.Id != second.Id && len(left) == 0 && err == nil, "%s, then %s, with %d endpoints (%v)", first.Id, second.Id, len(left), err)
}

func TestAStoppedHNS(test *testing.T) {
	t := assume(test, "A stopped HNS gives one of the known codes, or starts at the call")
	t.needs(*destructive && !isWine, "-destructive, and a real HNS")
	manager, err := mgr.Connect()
	t.must(err)
	defer func() { _ = manager.Disconnect() }()
	service, err := manager.OpenService("hns")
	t.must(err)
	defer func() { _, _ = service.Start(), service.Close() }()
	_, err = service.Control(svc.Stop)
	isStopped := err == nil && eventually(func() bool {
		status, _ := service.Query()
		return status.State == svc.Stopped
	})
	t.needs(isStopped, fmt.Sprint("an HNS that can be stopped: ", err))
	_, errV1 := client.ListEndpoints(t.ctx())
	_, errV2 := client.EndpointsNamed(t.ctx(), absentName)
	isKnown := func(err error) bool { return err == nil || errors.Is(err, hns.ErrDown) }
	t.confirmedIf(isKnown(errV1) && isKnown(errV2), "v1: %v, v2: %v", errV1, errV2)
}
