package gate_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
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
		name          string
		there         []hns.Network
		setting, want string
	}{
		{"no networks", nil, "", "does not exist; the network agent (flanneld or Calico) has not made it"},
		{"ours has another name", []hns.Network{nat, network("vxlan0", hns.Overlay, "10.42.2.0/24")}, "", "only vxlan0 (Overlay, 10.42.2.0/24, on 192.0.2.10), nat (NAT); the agent has made it under another name"},
		{"ours differs in case", []hns.Network{network("Flannel.4096", hns.Overlay, "10.9.0.0/24")}, "", "set the name in the CNI config to Flannel.4096"},
		{"only the placeholder", []hns.Network{nat, network("External", hns.Overlay, "192.168.255.0/30")}, "", "only the placeholder"},
		{"a bridge has the adapter", []hns.Network{network("cbr0", hns.L2Bridge, "10.9.0.0/24")}, "", "the L2Bridge network cbr0 has taken the adapter"},
		{"a placeholder of another type", []hns.Network{network("External", hns.L2Bridge, "192.168.255.0/30")}, "", "the L2Bridge network External has taken the adapter"},
		{"a wrong node IP", []hns.Network{nat}, `"nodeIP": "192.0.2.99"`, "the node IP is 192.0.2.99 but no adapter has it"},
		{"many networks", slices.Repeat([]hns.Network{nat}, 50), "", "and 46 more"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, hosttest.NoNetwork)
			n.Others = tc.there
			look := subject(t, n, profile.Flannel, tc.setting).Look(t.Context(), gate.Limits{Deadline: time.Now().Add(time.Minute)})
			if got := look.Verdict().Seen + "; " + look.Explain(n); !strings.Contains(got, tc.want) {
				t.Errorf("got %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestAnAgentThatIsNotRunningIsNamedWhereItsWorkIsUndone(t *testing.T) {
	for _, tc := range []struct {
		fault hosttest.Fault
		named bool
	}{
		{hosttest.NoFile, true},
		{hosttest.NoNetwork, true},
		{hosttest.NoEndpoint, true},
		{hosttest.Down, false},
		{hosttest.Unbound, true},
		{hosttest.NoPlugin, false},
	} {
		t.Run(string(tc.fault), func(t *testing.T) {
			n := hosttest.New(t, tc.fault)
			n.Running = nil
			if got := subject(t, n, profile.Calico, "").Look(t.Context(), gate.PerRead(time.Minute)).Explain(n); strings.Contains(got, "calico-node is not running") != tc.named {
				t.Errorf("%s: got %s", tc.fault, got)
			}
		})
	}
}

func TestThePlaceholderIsNotAlwaysASignOfStartUp(t *testing.T) {
	for _, tc := range []struct {
		name string
		ip   string
		pass boot.Pass
		want string
	}{
		{"early in the boot", hosttest.IP, boot.Pass{}, "start-up has begun and not finished"},
		{"after the network has passed", hosttest.IP, boot.Pass{Passed: true}, "has been deleted since"},
		{"an hour into the boot", hosttest.IP, boot.Pass{Uptime: time.Hour}, "has been deleted since"},
		{"a link-local address", "169.254.1.2", boot.Pass{}, "the adapter had no address"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := gate.Reading{HasHNS: true, Needs: profile.Calico.Usual, Pass: tc.pass}
			r.Network.Networks = answer.From([]hns.Network{{Name: "External", Type: hns.Overlay, ManagementIP: netip.MustParseAddr(tc.ip)}}, nil)
			if got := gate.Cause(r, gate.Judge(r)); !strings.Contains(got, tc.want) {
				t.Errorf("%+v: got %s", tc, got)
			}
		})
	}
}

func TestAHostWithOnlyALinkLocalAddressIsToldThatBeforeALeftover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.WriteCalicoMarker()
		time.Sleep(time.Hour)
		n.Reboot()
		n.Set(hosttest.LinkLocal, true)
		msg, details := requestOn(t, n, profile.Calico, "").Wait(t.Context()).Message(n, "")
		if got := msg + details; !strings.Contains(got, "only address is the link-local 169.254.1.2") || strings.Contains(got, "left over") {
			t.Error(got)
		}
	})
}
