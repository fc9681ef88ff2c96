package profile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/internal/netconf"
)

func TestNeeds(t *testing.T) {
	const v2 = `[{"Name": "x"}, 7, {"NAME": "EndpointPolicy", "value": {"type": "providerAddress", "Settings": {"ProviderAddress": %q}}}]`
	for _, tc := range []struct {
		profile     Profile
		entry, want string
	}{
		{Flannel, `{"name": "cbr0"}`, "cbr0 L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{Flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "win-overlay.exe"}}`, "n Overlay s [L2Bridge]"},
		{Flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "custom"}}`, "n s [L2Bridge]"},
		{Flannel, `{"name": "n", "subnetFile": "s", "readiness": {"gateOnly": true}}`, "n s [L2Bridge]"},
		{Flannel, `{"name": "n", "subnetFile": "s", "readiness": {"network": "m", "networkType": "Overlay"}}`, "m Overlay s [L2Bridge]"},
		{Flannel, `{"name": "n", "ipam": {"subnet": "10.1.0.0/24"}, "readiness": {"plugin": "win-overlay"}}`, "n Overlay [] 10.1.0.0/24"},
		{Flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"Policies": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{Flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"AdditionalArgs": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{Flannel, fmt.Sprintf(`{"subnetFile": "s", "policies": `+v2+`}`, ""), "L2Bridge s [L2Bridge]"},
		{Flannel, `{"subnetFile": "s", "policies": [{"Value": {"Type": "PA", "PA": "192.0.2.1"}}]}`, "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{Flannel, `{"subnetFile": 5, "delegate": "x", "policies": {}}`, "L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{Calico, `{"name": "k8s-pod-network", "mode": "vxlan", "nodename_file": "f"}`, "Calico Overlay f [Overlay L2Bridge] boot"},
		{Calico, `{"mode": "", "ipam": {"subnet": "usePodCidr"}}`, "Calico L2Bridge /var/lib/calico/nodename [Overlay L2Bridge] boot"},
		{Calico, `{"mode": "windows-bgp", "nodename_file": "f", "nodename_file_optional": true}`, "Calico L2Bridge [Overlay L2Bridge] boot"},
		{Calico, `{"mode": "none", "nodename_file": "f"}`, "f []"},
		{Calico, `{"readiness": {"gateOnly": true}}`, "Calico [Overlay L2Bridge] boot"},
	} {
		conf, err := netconf.Parse([]byte(tc.entry), tc.profile.Plugins[0])
		if err != nil {
			t.Fatal(err)
		}
		n := tc.profile.Needs(conf)
		got := fmt.Sprintln(n.Network, n.Type, n.SubnetFile, n.NodenameFile, n.EndpointOn, n.Subnet, n.NodeIP, map[bool]string{true: "boot"}[n.Boot])
		if got = strings.Join(strings.Fields(strings.ReplaceAll(got, "invalid Prefix", "")), " "); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.entry, got, tc.want)
		}
	}
}

func TestThePluginsThatARealPluginCalls(t *testing.T) {
	bridge := map[string]string{"windows": "win-bridge", "linux": "bridge"}[runtime.GOOS]
	for entry, want := range map[string]string{
		`{}`: bridge + " host-local",
		`{"delegate": {"type": "sdnoverlay"}, "ipam": {"type": "other"}}`:          "sdnoverlay other",
		`{"ipam": {"type": "host-local"}, "readiness": {"plugin": "win-overlay"}}`: "host-local",
		`{"readiness": {"gateOnly": true}}`:                                        "",
	} {
		conf, _ := netconf.Parse([]byte(entry), "flannel")
		if got := strings.Join(Flannel.Needs(conf).Delegates, " "); got != want {
			t.Errorf("%s: got %q", entry, got)
		}
	}
}

func TestFlaws(t *testing.T) {
	for _, tc := range []struct {
		profile     Profile
		entry, want string
	}{
		{Flannel, `{"delegate": {"type": "win-overlay", "apiVersion": 2}}`, ""},
		{Flannel, `{"apiVersion": 2, "delegate": {"type": "win-overlay"}}`, "win-overlay lacks"},
		{Flannel, `{}`, "win-bridge lacks"},
		{Flannel, `{"delegate": {"type": "sdnoverlay"}}`, ""},
		{Flannel, `{"readiness": {"gateOnly": true}}`, ""},
		{Flannel, `{"apiVersion": 1, "readiness": {"plugin": "win-overlay"}}`, "win-overlay lacks"},
		{Calico, `{"name": "calico"}`, "the config is named calico, but the HNS network is Calico"},
		{Calico, `{"name": "Calico"}`, ""},
	} {
		conf, _ := netconf.Parse([]byte(tc.entry), tc.profile.Plugins[0])
		if got := Flaws(conf, tc.profile.Needs(conf)); (got == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(got), tc.want) {
			t.Errorf("%s: got %v", tc.entry, got)
		}
	}
}
