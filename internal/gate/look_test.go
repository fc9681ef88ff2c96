package gate_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// entry is a plugin entry on a node.
type entry struct {
	profile.Entry
	node *hosttest.Node
}

func subject(t *testing.T, n *hosttest.Node, p profile.Profile, readiness string) entry {
	t.Helper()
	e, err := p.Parse([]byte(n.Entry(p.Name, readiness)), []string{n.Path("bin")})
	if err != nil {
		t.Fatal(err)
	}
	return entry{e, n}
}

func (e entry) Look(ctx context.Context, limits gate.Limits) gate.Look {
	_, look := e.Entry.Look(ctx, e.node, limits)
	return look
}

func TestALookPastFailuresRunsEveryCheckInOrder(t *testing.T) {
	n := hosttest.New(t, hosttest.Down)
	needs := subject(t, n, profile.Calico, `"files": ["absent"], "nodeIP": "192.0.2.10"`).Needs()
	needs.SubnetFile = n.Path("subnet.env")
	s := gate.Subject{Machine: n, Needs: needs, Source: gate.File{Path: "source"}}
	var got []string
	for _, r := range s.Look(t.Context(), gate.PerRead(time.Minute)).Verdicts {
		got = append(got, string(r.Check))
		if r.Expected == "" || (r.Reason == "") != (r.State == hnsready.Passes) {
			t.Errorf("%+v", r)
		}
	}
	if !slices.Equal(append(got, "confirm"), gate.Skippable()) {
		t.Errorf("got %v", got)
	}
}

func TestChecks(t *testing.T) {
	const (
		ipv6Only  = "FLANNEL_IPV6_NETWORK=fd00::/56\nFLANNEL_IPV6_SUBNET=fd00::1/64\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"
		subnetEnv = hosttest.SubnetEnv
		linux     = hosttest.Linux
		absentIP  = "node-ip: the node IP is 192.0.2.99 but no adapter has it"
	)
	for _, tc := range []struct {
		name                string
		fault               hosttest.Fault
		file, setting, want string
	}{
		{name: "IPv6 only on Windows", file: ipv6Only, want: "has no IPv4 subnet"},
		{name: "IPv6 only on Linux", file: ipv6Only, fault: linux, want: "ready"},
		{name: "a byte order mark", file: "\ufeff" + subnetEnv, want: "ready"},
		{name: "a byte order mark and gateOnly", file: "\ufeff" + subnetEnv, setting: `"gateOnly": true`, want: "it is saved as UTF-8 with a byte order mark"},
		{name: "True and gateOnly", file: strings.Replace(subnetEnv, "true", "True", 1), setting: `"gateOnly": true`, want: "ready"},
		{name: "half of IPv6 and gateOnly", file: subnetEnv + "FLANNEL_IPV6_NETWORK=fd00::/56\n", setting: `"gateOnly": true`, want: "ready"},
		{name: "True and a quoted MTU", file: strings.NewReplacer("true", "True", "1450", `"1450"`).Replace(subnetEnv), setting: `"gateOnly": true`, want: "would reject"},
		{name: "a comment and gateOnly", file: "# fine\r\n" + subnetEnv, setting: `"gateOnly": true`, want: "ready"},
		{name: "a lease outside the network", file: strings.Replace(subnetEnv, "10.42.0.0", "10.244.0.0", 1), want: "ready"},
		{name: "sdnbridge makes its own network", fault: hosttest.NoNetwork, setting: `"plugin": "sdnbridge", "gateOnly": true`, want: "ready"},
		{name: "win-bridge does not", fault: hosttest.NoNetwork, setting: `"plugin": "win-bridge", "gateOnly": true`, want: "network: "},
		{name: "gateOnly needs no plugin", fault: hosttest.NoPlugin, setting: `"gateOnly": true`, want: "ready"},
		{name: "subnet-file is skipped", fault: hosttest.NoFile, setting: `"skip": ["subnet-file"]`, want: "ready"},
		{name: "subnet is still checked then", fault: hosttest.OtherSubnet, setting: `"skip": ["subnet-file"]`, want: "subnet: "},
		{name: "network is skipped", fault: hosttest.NoNetwork, setting: `"skip": ["network"]`, want: "ready"},
		{name: "hns is skipped", fault: hosttest.Down, setting: `"skip": ["hns"]`, want: "ready"},
		{name: "management-ip is skipped", fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "nodeIP": "192.0.2.10", "interface": "Ethernet"`, want: "ready"},
		{name: "node-ip without management-ip", fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{name: "node-ip without network", fault: hosttest.NoNetwork, setting: `"skip": ["network"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{name: "node-ip without interface", fault: hosttest.NoAddress, setting: `"skip": ["interface"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{name: "interface without management-ip", fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "interface": "off"`, want: "interface: no adapter that is up is named off"},
		{name: "a listed file is absent", setting: `"files": [".", "absent"]`, want: "absent does not exist"},
		{name: "source is skipped", setting: `"source": "absent", "skip": ["source"]`, want: "ready"},
		{name: "a Linux link that is ready", fault: linux, setting: `"network": "flannel.1"`, want: "ready"},
		{name: "a Linux link that is absent", fault: linux, setting: `"network": "flannel.2"`, want: "network: link flannel.2 does not exist"},
		{name: "a Linux link that is down", fault: linux, setting: `"network": "off"`, want: "network: link off is down"},
		{name: "a Linux link without the lease", fault: linux, setting: `"network": "Ethernet"`, want: "subnet: link Ethernet has no address in 10.42.2.0/24"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := hosttest.New(t, tc.fault)
			if tc.file != "" {
				n.Write("subnet.env", tc.file)
			}
			if got := subject(t, n, profile.Flannel, tc.setting).Look(t.Context(), gate.Limits{Deadline: time.Now().Add(time.Minute)}).Verdict().String(); !strings.Contains(got, tc.want) {
				t.Errorf("%+v: got %s", tc, got)
			}
		})
	}
}

func TestALookOnlyReads(t *testing.T) {
	n := hosttest.New(t)
	look := subject(t, n, profile.Calico, "").Look(t.Context(), gate.Limits{Deadline: time.Now().Add(time.Minute)})
	if !look.Ready() {
		t.Errorf("got %v", look.Verdict())
	}
	wantNoStateFile(t, n)
	gate.Record(t.Context(), n, look)
	if n.Read("state/boot-Calico.json") == "" {
		t.Error("Record wrote nothing")
	}
}

func TestHNSIsNotBlamedForTimeThatAnotherCheckUsedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Latency = 20 * time.Millisecond
		limits := gate.Limits{Deadline: time.Now().Add(gate.Grace)}
		time.Sleep(gate.Grace)
		if look := subject(t, n, profile.Flannel, "").Look(t.Context(), limits); !look.Ready() {
			t.Errorf("got %+v", look.Verdicts)
		}
	})
}

func TestWhatWasNotReadIsNotReady(t *testing.T) {
	if gate.Judge(gate.Reading{HasHNS: true, Needs: gate.Needs{Network: "n"}}).Verdict().Ready() || (hnsready.Verdict{}).Ready() {
		t.Error("a zero value is ready")
	}
}
