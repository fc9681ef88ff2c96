package profile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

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
		{"an empty ProviderAddress", Flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"policies": `+v2+`}}`, ""), "L2Bridge s [L2Bridge]"},
		{"a v1 policy", Flannel, `{"subnetFile": "s", "delegate": {"policies": [{"Value": {"Type": "PA", "PA": "192.0.2.1"}}]}}`, "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{"a policy that flannel drops", Flannel, `{"subnetFile": "s", "policies": [{"Value": {"Type": "PA", "PA": "192.0.2.1"}}]}`, "L2Bridge s [L2Bridge]"},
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
			got := fmt.Sprintln(n.Network, n.Type, n.SubnetFile, n.NodenameFile, n.EndpointOn, n.Subnet, n.NodeIP)
			if n.Boot {
				got += "boot"
			}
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

func TestFollow(t *testing.T) {
	for _, tc := range []struct{ name, plugin, source, want string }{
		{"a single entry", "", `{"type": "flannel", "mtu": 1}`, `{"type":"flannel","mtu":1}`},
		{"a list", "", "\ufeff" + `{"plugins": [{"type": "tuning"}, {"type": "Flannel.EXE", "mtu": 1}]}`, `{"type":"flannel","mtu":1}`},
		{"wrapped by hand", "", `{"type": "flannel-win", "mtu": 1, "readiness": {"timeout": 1}}`, `{"type":"flannel","mtu":1}`},
		{"another plugin that it wraps", "", `{"type": "win-overlay"}`, `{"type":"win-overlay"}`},
		{"a plugin whose file has another name", "flannel-amd64", `{"type": "flannel"}`, `{"type":"flannel-amd64"}`},
		{"another CNI", "", `{"type": "nat"}`, `only ["nat"]`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "source")
			if err := os.WriteFile(path, []byte(tc.source), 0o600); err != nil {
				t.Fatal(err)
			}
			e, _ := Flannel.Parse(fmt.Appendf(nil, `{"stale": 1, "readiness": {"source": %q, "plugin": %q}}`, path, cmp.Or(tc.plugin, "flannel")), nil)
			followed, err := e.Follow(t.Context(), time.Minute)
			if got := fmt.Sprint(string(followed.ForPlugin().Bytes()), err); !strings.Contains(got, tc.want) {
				t.Errorf("got %s", got)
			}
		})
	}
}
