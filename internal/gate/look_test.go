package gate

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/cli/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func subject(t *testing.T, n *hosttest.Node, p profile.Profile, readiness string) Subject {
	t.Helper()
	s, err := Parse(n, p, []byte(n.Entry(p.Name, readiness)), []string{n.Path("bin")})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestALookPastFailuresRunsEveryCheckInOrder(t *testing.T) {
	n := hosttest.New(t, hosttest.Down)
	s := subject(t, n, profile.Calico, `"source": "absent", "files": ["absent"], "nodeIP": "192.0.2.10"`)
	s.Needs.SubnetFile = n.Path("subnet.env")
	var got []string
	for _, r := range s.Look(t.Context(), PerQuery(time.Minute)).Verdicts {
		if got = append(got, string(r.Check)); r.Expected == "" || (r.Reason == "") != (r.State == hnsready.Passes) {
			t.Errorf("%+v", r)
		}
	}
	if !slices.Equal(append(got, "confirm"), Skippable()) {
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
		fault               hosttest.Fault
		file, setting, want string
	}{
		{file: ipv6Only, want: "has no IPv4 subnet"},
		{file: ipv6Only, fault: linux, want: "ready"},
		{file: "\ufeff" + subnetEnv, want: "ready"},
		{file: "\ufeff" + subnetEnv, setting: `"gateOnly": true`, want: "it is saved as UTF-8 with a byte order mark"},
		{file: "# fine\r\n" + subnetEnv, setting: `"gateOnly": true`, want: "ready"},
		{file: strings.Replace(subnetEnv, "10.42.0.0", "10.244.0.0", 1), want: "ready"},
		{fault: hosttest.NoNetwork, setting: `"plugin": "sdnbridge", "gateOnly": true`, want: "ready"},
		{fault: hosttest.NoNetwork, setting: `"plugin": "win-bridge", "gateOnly": true`, want: "network: "},
		{fault: hosttest.NoPlugin, setting: `"gateOnly": true`, want: "ready"},
		{fault: hosttest.NoFile, setting: `"skip": ["subnet-file"]`, want: "ready"},
		{fault: hosttest.OtherSubnet, setting: `"skip": ["subnet-file"]`, want: "subnet: "},
		{fault: hosttest.NoNetwork, setting: `"skip": ["network"]`, want: "ready"},
		{fault: hosttest.Down, setting: `"skip": ["hns"]`, want: "ready"},
		{fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "nodeIP": "192.0.2.10", "interface": "Ethernet"`, want: "ready"},
		{fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{fault: hosttest.NoNetwork, setting: `"skip": ["network"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{fault: hosttest.NoAddress, setting: `"skip": ["interface"], "nodeIP": "192.0.2.99"`, want: absentIP},
		{fault: hosttest.Unbound, setting: `"skip": ["management-ip"], "interface": "off"`, want: "interface: no adapter that is up is named off"},
		{setting: `"files": [".", "absent"]`, want: "absent does not exist"},
		{setting: `"source": "absent", "skip": ["source"]`, want: "ready"},
		{fault: linux, setting: `"network": "flannel.1"`, want: "ready"},
		{fault: linux, setting: `"network": "flannel.2"`, want: "network: link flannel.2 does not exist"},
		{fault: linux, setting: `"network": "off"`, want: "network: link off is down"},
		{fault: linux, setting: `"network": "Ethernet"`, want: "subnet: link Ethernet has no address in 10.42.2.0/24"},
	} {
		n := hosttest.New(t, tc.fault)
		if tc.file != "" {
			n.Write("subnet.env", tc.file)
		}
		if got := subject(t, n, profile.Flannel, tc.setting).Look(t.Context(), Limits{Deadline: time.Now().Add(time.Minute)}).Verdict().String(); !strings.Contains(got, tc.want) {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestALookOnlyReads(t *testing.T) {
	n := hosttest.New(t)
	look := subject(t, n, profile.Calico, "").Look(t.Context(), Limits{Deadline: time.Now().Add(time.Minute)})
	if !look.Ready() || n.Read("state/boot-Calico.json") != "" {
		t.Errorf("%v, and the state file has %q", look.Verdict(), n.Read("state/boot-Calico.json"))
	}
	if Record(t.Context(), n, look.Reading); n.Read("state/boot-Calico.json") == "" {
		t.Error("Record wrote nothing")
	}
}

func TestHNSIsNotBlamedForTimeThatAnotherCheckUsedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := hosttest.New(t)
		n.Latency = 20 * time.Millisecond
		limits := Limits{Deadline: time.Now().Add(LookLimit)}
		time.Sleep(LookLimit)
		if look := subject(t, n, profile.Flannel, "").Look(t.Context(), limits); !look.Ready() {
			t.Errorf("got %+v", look.Verdicts)
		}
	})
}

func TestOnlyTheSilenceOfHNSIsExcused(t *testing.T) {
	silence := answer.FaultOf(context.DeadlineExceeded)
	r := Reading{HasHNS: true, Needs: profile.Needs{Network: "n"}, Pass: boot.Pass{Passed: true}}
	r.Network.Networks = answer.Of[[]hnsready.Network]{Asked: true, Fault: silence}
	for file, want := range map[File]bool{{}: true, {"a share", silence}: false} {
		r.Files = file
		if look := (Look{Verdicts: Judge(r), Reading: r}); look.IsOnlySlow() != want {
			t.Errorf("got %+v", look.Verdicts)
		}
	}
}
