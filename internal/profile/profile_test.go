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
		name        string
		profile     Profile
		entry, want string
	}{
		{"flannel's defaults", Flannel, `{"name": "cbr0"}`, "cbr0 L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{"win-overlay", Flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "win-overlay.exe"}}`, "n Overlay s [L2Bridge]"},
		{"an unknown delegate", Flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "custom"}}`, "n s [L2Bridge]"},
		{"gateOnly", Flannel, `{"name": "n", "subnetFile": "s", "readiness": {"gateOnly": true}}`, "n s [L2Bridge]"},
		{"settings overrule the entry", Flannel, `{"name": "n", "subnetFile": "s", "readiness": {"network": "m", "networkType": "Overlay"}}`, "m Overlay s [L2Bridge]"},
		{"win-overlay without flannel", Flannel, `{"name": "n", "ipam": {"subnet": "10.1.0.0/24"}, "readiness": {"plugin": "win-overlay"}}`, "n Overlay [] 10.1.0.0/24"},
		{"a ProviderAddress policy", Flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"Policies": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{"the same in AdditionalArgs", Flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"AdditionalArgs": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{"an empty ProviderAddress", Flannel, fmt.Sprintf(`{"subnetFile": "s", "policies": `+v2+`}`, ""), "L2Bridge s [L2Bridge]"},
		{"a v1 policy", Flannel, `{"subnetFile": "s", "policies": [{"Value": {"Type": "PA", "PA": "192.0.2.1"}}]}`, "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{"values of the wrong type", Flannel, `{"subnetFile": 5, "delegate": "x", "policies": {}}`, "L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{"Calico VXLAN", Calico, `{"name": "k8s-pod-network", "mode": "vxlan", "nodename_file": "f"}`, "Calico Overlay f [Overlay L2Bridge] boot"},
		{"Calico with no mode", Calico, `{"mode": "", "ipam": {"subnet": "usePodCidr"}}`, "Calico L2Bridge /var/lib/calico/nodename [Overlay L2Bridge] boot"},
		{"Calico BGP with an optional nodename", Calico, `{"mode": "windows-bgp", "nodename_file": "f", "nodename_file_optional": true}`, "Calico L2Bridge [Overlay L2Bridge] boot"},
		{"Calico for policy only", Calico, `{"mode": "none", "nodename_file": "f"}`, "f []"},
		{"Calico gateOnly", Calico, `{"readiness": {"gateOnly": true}}`, "Calico [Overlay L2Bridge] boot"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			conf, err := netconf.Parse([]byte(tc.entry), tc.profile.Plugins[0])
			if err != nil {
				t.Fatal(err)
			}
			n := tc.profile.Needs(conf)
			got := fmt.Sprintln(n.Network, n.Type, n.SubnetFile, n.NodenameFile, n.EndpointOn, n.Subnet, n.NodeIP, map[bool]string{true: "boot"}[n.Boot])
			got = strings.Join(strings.Fields(strings.ReplaceAll(got, "invalid Prefix", "")), " ")
			if got != tc.want {
				t.Errorf("%s:\n got %s\nwant %s", tc.entry, got, tc.want)
			}
		})
	}
}

func TestThePluginsThatARealPluginCalls(t *testing.T) {
	bridge := map[string]string{"windows": "win-bridge", "linux": "bridge"}[runtime.GOOS]
	for _, tc := range []struct{ name, entry, want string }{
		{"flannel's defaults", `{}`, bridge + " host-local"},
		{"both are named", `{"delegate": {"type": "sdnoverlay"}, "ipam": {"type": "other"}}`, "sdnoverlay other"},
		{"without flannel", `{"ipam": {"type": "host-local"}, "readiness": {"plugin": "win-overlay"}}`, "host-local"},
		{"gateOnly", `{"readiness": {"gateOnly": true}}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			conf, _ := netconf.Parse([]byte(tc.entry), "flannel")
			if got := strings.Join(Flannel.Needs(conf).Delegates, " "); got != tc.want {
				t.Errorf("%s: got %q", tc.entry, got)
			}
		})
	}
}

func TestFlaws(t *testing.T) {
	for _, tc := range []struct {
		name        string
		profile     Profile
		entry, want string
	}{
		{"apiVersion 2", Flannel, `{"delegate": {"type": "win-overlay", "apiVersion": 2}}`, ""},
		{"apiVersion outside the delegate", Flannel, `{"apiVersion": 2, "delegate": {"type": "win-overlay"}}`, "win-overlay lacks"},
		{"the default delegate", Flannel, `{}`, "win-bridge lacks"},
		{"sdnoverlay needs none", Flannel, `{"delegate": {"type": "sdnoverlay"}}`, ""},
		{"gateOnly", Flannel, `{"readiness": {"gateOnly": true}}`, ""},
		{"apiVersion 1", Flannel, `{"apiVersion": 1, "readiness": {"plugin": "win-overlay"}}`, "win-overlay lacks"},
		{"Calico in lower case", Calico, `{"name": "calico"}`, "the config is named calico, but the HNS network is Calico"},
		{"Calico", Calico, `{"name": "Calico"}`, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			conf, _ := netconf.Parse([]byte(tc.entry), tc.profile.Plugins[0])
			if got := Flaws(conf, tc.profile.Needs(conf)); (got == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(got), tc.want) {
				t.Errorf("%s: got %v", tc.entry, got)
			}
		})
	}
}
