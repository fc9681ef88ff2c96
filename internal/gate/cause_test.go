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
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestAMissingNetworkIsExplainedByWhatIsThere(t *testing.T) {
	network := func(name string, kind hnsready.Type, subnet string) hnsready.Network {
		return hnsready.Network{Name: name, Type: kind, Subnets: []netip.Prefix{netip.MustParsePrefix(subnet)}, ManagementIP: netip.MustParseAddr(hosttest.IP)}
	}
	nat := hnsready.Network{Name: "nat", Type: "NAT"}
	for _, tc := range []struct {
		name          string
		there         []hnsready.Network
		setting, want string
	}{
		{"no networks", nil, "", "does not exist; the network agent (flanneld or Calico) has not made it"},
		{"ours has another name", []hnsready.Network{nat, network("vxlan0", hnsready.Overlay, "10.42.2.0/24")}, "", "only vxlan0 (Overlay, 10.42.2.0/24, on 192.0.2.10), nat (NAT); the agent has made it under another name"},
		{"ours differs in case", []hnsready.Network{network("Flannel.4096", hnsready.Overlay, "10.9.0.0/24")}, "", "set the name in the CNI config to Flannel.4096"},
		{"only the placeholder", []hnsready.Network{nat, network("External", hnsready.Overlay, "192.168.255.0/30")}, "", "only the placeholder"},
		{"a bridge has the adapter", []hnsready.Network{network("cbr0", hnsready.L2Bridge, "10.9.0.0/24")}, "", "the L2Bridge network cbr0 has taken the adapter"},
		{"a placeholder of another type", []hnsready.Network{network("External", hnsready.L2Bridge, "192.168.255.0/30")}, "", "the L2Bridge network External has taken the adapter"},
		{"a wrong node IP", []hnsready.Network{nat}, `"nodeIP": "192.0.2.99"`, "the node IP is 192.0.2.99 but no adapter has it"},
		{"many networks", slices.Repeat([]hnsready.Network{nat}, 50), "", "and 46 more"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, hosttest.NoNetwork)
			n.Others = tc.there
			look := subject(t, n, profile.Flannel, tc.setting).Look(t.Context(), gate.Limits{Deadline: time.Now().Add(time.Minute)})
			if got := look.Verdict().Seen + "; " + explain(look, n); !strings.Contains(got, tc.want) {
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
			if got := explain(subject(t, n, profile.Calico, "").Look(t.Context(), gate.PerRead(time.Minute)), n); strings.Contains(got, "calico-node is not running") != tc.named {
				t.Errorf("%s: got %s", tc.fault, got)
			}
		})
	}
}

func TestThePlaceholderIsNotAlwaysASignOfStartUp(t *testing.T) {
	for _, tc := range []struct {
		name string
		ip   string
		pass boot.History
		want string
	}{
		{"early in the boot", hosttest.IP, boot.History{}, "start-up has begun and not finished"},
		{"after the network has passed", hosttest.IP, boot.History{Notes: boot.Notes{Passed: true}}, "has been deleted since"},
		{"an hour into the boot", hosttest.IP, boot.History{Clock: volatile.Clock{Uptime: time.Hour}}, "has been deleted since"},
		{"a link-local address", "169.254.1.2", boot.History{}, "the adapter had no address"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := gate.Reading{HasHNS: true, Needs: profile.Calico.Usual, History: tc.pass}
			r.Network.Networks = answer.From([]hnsready.Network{{Name: "External", Type: hnsready.Overlay, ManagementIP: netip.MustParseAddr(tc.ip)}}, nil)
			look := gate.Judge(r)
			if got := look.Remedy(look.Verdict()); !strings.Contains(got, tc.want) {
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

func explain(l gate.Look, n *hosttest.Node) string {
	return gate.Outcome{Decision: gate.Decide(l, gate.Progress{}), Look: l}.Explain(n)
}

// RKE2 starts calico-node again and again, so the event must not tell the operator to.
func TestAnEventThatBlamesTheAgentSendsTheOperatorToDoctor(t *testing.T) {
	for fault, blames := range map[hosttest.Fault]bool{hosttest.NoNetwork: true, hosttest.NoFile: true, hosttest.NoPlugin: false} {
		synctest.Test(t, func(t *testing.T) {
			n := hosttest.New(t, fault)
			n.Running = nil
			_, details := requestOn(t, n, profile.Calico, "").Wait(t.Context()).Message(n, "")
			if strings.Contains(details, "run doctor on the node") != blames || strings.Contains(details, "start it") {
				t.Errorf("%s: %s", fault, details)
			}
		})
	}
}
