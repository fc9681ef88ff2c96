package check

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/hns"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
)

func TestAMissingNetworkIsExplainedByWhatIsThere(t *testing.T) {
	network := func(name string, kind hns.Type, subnet string) hns.Network {
		return hns.Network{Name: name, Type: kind, Subnets: []netip.Prefix{netip.MustParsePrefix(subnet)}, ManagementIP: netip.MustParseAddr(hosttest.IP)}
	}
	nat := hns.Network{Name: "nat", Type: "NAT"}
	for _, tc := range []struct {
		there         []hns.Network
		setting, want string
	}{
		{nil, "", "does not exist; the node's network agent has not made it"},
		{[]hns.Network{nat, network("vxlan0", hns.Overlay, "10.42.2.0/24")}, "", "only vxlan0 (Overlay, 10.42.2.0/24, on 192.0.2.10), nat (NAT); the agent has made it under another name"},
		{[]hns.Network{network("Flannel.4096", hns.Overlay, "10.9.0.0/24")}, "", "name the CNI config Flannel.4096"},
		{[]hns.Network{nat, network("External", hns.Overlay, "192.168.255.0/30")}, "", "only the placeholder"},
		{[]hns.Network{network("cbr0", hns.L2Bridge, "10.9.0.0/24")}, "", "the L2Bridge network cbr0 has taken the adapter"},
		{[]hns.Network{network("External", hns.L2Bridge, "192.168.255.0/30")}, "", "the L2Bridge network External has taken the adapter"},
		{[]hns.Network{nat}, `"nodeIP": "192.0.2.99"`, "the node IP is 192.0.2.99 but no adapter holds it"},
		{slices.Repeat([]hns.Network{nat}, 50), "", "and 46 more"},
	} {
		n := hosttest.New(t, hosttest.NoNetwork)
		n.Others = tc.there
		look := subject(t, n, profile.Flannel, tc.setting).Look(t.Context(), Limits{})
		if got := look.Verdict().Seen + "; " + look.Cause(); !strings.Contains(got, tc.want) {
			t.Errorf("got %s\nwant %s", got, tc.want)
		}
	}
}

func TestAnAgentThatIsNotRunningIsNamedWhereItsWorkIsUndone(t *testing.T) {
	for fault, named := range map[hosttest.Fault]bool{
		hosttest.NoFile: true, hosttest.NoNetwork: true, hosttest.NoEndpoint: true, hosttest.Down: false, hosttest.Unbound: true, hosttest.NoPlugin: false,
	} {
		n := hosttest.New(t, fault)
		n.Running = nil
		if got := subject(t, n, profile.Calico, "").Look(t.Context(), Limits{PastFailures: true}).Cause(); strings.Contains(got, "calico-node is not running") != named {
			t.Errorf("%s: got %s", fault, got)
		}
	}
}
