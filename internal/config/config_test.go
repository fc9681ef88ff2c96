package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

var (
	flannel = Wrapper{Name: "flannel-win", InstallAs: "flannel-win", Plugins: []string{"flannel"}, Needs: FlannelNeeds}
	calico  = Wrapper{Name: "calico-win", InstallAs: "hnsgate-calico", Plugins: []string{"calico"}, Needs: CalicoNeeds}
)

func parse(t *testing.T, w Wrapper, entry string) Config {
	t.Helper()
	c, err := Parse(w, []byte(entry))
	if err != nil {
		t.Fatalf("%s: %v", entry, err)
	}
	return c
}

const everySetting = `{"READINESS": {"Timeout": "1m", "onTimeout": "Delegate", "plugin": "x", "gateonly": true, "network": "n",
	"networkType": "l2bridge", "nodeIP": "192.0.2.1", "interface": "E*", "files": ["a"], "skip": ["Boot"], "source": "s", "logFile": ""}}`

func TestSettings(t *testing.T) {
	defaults := Settings{Timeout: 20 * time.Second, Plugin: "flannel", LogFile: defaultLogFile}
	for entry, want := range map[string]Settings{
		`{}`:                               defaults,
		`{"readiness": null}`:              defaults,
		`{"readiness": {"logFile": null}}`: defaults,
		everySetting: {
			time.Minute, true, "x", true, "n", hnsready.L2Bridge, netip.MustParsePrefix("192.0.2.1/32"), "E*",
			[]string{"a"}, []hnsready.Check{hnsready.CheckBoot}, "s", "",
		},
	} {
		if got := parse(t, flannel, entry).Settings; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", entry, got)
		}
	}
	for value, want := range map[string]time.Duration{`0`: 0, `"0"`: 0, `1.5`: 1500 * time.Millisecond, `"45"`: 45 * time.Second, `2e2`: maxTimeout, `"250ms"`: 250 * time.Millisecond} {
		if got := parse(t, flannel, `{"readiness": {"timeout": `+value+`}}`).Timeout; got != want {
			t.Errorf("timeout %s: got %s", value, got)
		}
	}
}

var badBlocks = map[string]string{
	`[]`:                                      "readiness: must be an object",
	`{"timout": 5}`:                           `unknown key "timout"; the nearest valid one is "timeout"`,
	`{"node_ip": "x"}`:                        `the nearest valid one is "nodeIP"`,
	`{"timeout": "soon"}`:                     `readiness.timeout: "soon" is not a duration`,
	`{"timeout": -1}`:                         "readiness.timeout",
	`{"timeout": "NaN"}`:                      "readiness.timeout",
	`{"timeout": 1e300}`:                      "readiness.timeout",
	`{"timeout": true}`:                       "readiness.timeout",
	`{"timeout": 200.5}`:                      "over the limit of 200s",
	`{"onTimeout": "delgate"}`:                `readiness.onTimeout: unknown value "delgate"; the nearest valid one is "delegate"`,
	`{"skip": ["management_ip"]}`:             `the nearest valid one is "management-ip"`,
	`{"skip": "boot"}`:                        "readiness.skip: must be a list of strings",
	`{"files": [""]}`:                         "readiness.files: has an empty path",
	`{"gateOnly": "yes"}`:                     "readiness.gateOnly: must be true or false",
	`{"network": 4096}`:                       "readiness.network: must be a string",
	`{"networkType": "vxlan"}`:                "readiness.networkType",
	`{"nodeIP": "192.0.2"}`:                   "readiness.nodeIP",
	`{"plugin": "../flannel"}`:                "readiness.plugin",
	`{"plugin": "..\\flannel"}`:               "readiness.plugin",
	`{"plugin": ""}`:                          "readiness.plugin",
	`{"source": "/d/a", "logFile": "/d/log"}`: "readiness.logFile: must be outside the CNI config folder",
}

func TestBadSettingsAreNamed(t *testing.T) {
	for block, want := range badBlocks {
		if _, err := Parse(flannel, []byte(`{"readiness": `+block+`}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", block, err, want)
		}
	}
}

func TestABadBlockStillTellsDELWhatToRun(t *testing.T) {
	c, err := Parse(flannel, []byte(`{"readiness": {"timeout": [], "nonsense": 1, "plugn": "win-overlay", "gateOnly": "true"}}`))
	if err == nil || c.Plugin != "win-overlay" || !c.GateOnly {
		t.Errorf("got %+v, %v", c.Settings, err)
	}
}

func TestForPlugin(t *testing.T) {
	c := parse(t, flannel, `{"Type":"flannel-win","Big":9007199254740993,"Readiness":{},"delegate":{"type":"x","readiness":1}}`)
	if got := c.ForPlugin().Bytes(); string(got) != `{"Type":"flannel","Big":9007199254740993,"delegate":{"type":"x","readiness":1}}` {
		t.Errorf("got %s", got)
	}
}

func TestNeeds(t *testing.T) {
	const v2 = `[{"Name": "x"}, 7, {"NAME": "EndpointPolicy", "value": {"type": "providerAddress", "Settings": {"ProviderAddress": %q}}}]`
	for _, tc := range []struct {
		wrapper     Wrapper
		entry, want string
	}{
		{flannel, `{"name": "cbr0"}`, "cbr0 L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "win-overlay.exe"}}`, "n Overlay s [L2Bridge]"},
		{flannel, `{"name": "n", "subnetFile": "s", "delegate": {"type": "custom"}}`, "n s [L2Bridge]"},
		{flannel, `{"name": "n", "subnetFile": "s", "readiness": {"gateOnly": true}}`, "n s [L2Bridge]"},
		{flannel, `{"name": "n", "subnetFile": "s", "readiness": {"network": "m", "networkType": "Overlay"}}`, "m Overlay s [L2Bridge]"},
		{flannel, `{"name": "n", "ipam": {"subnet": "10.1.0.0/24"}, "readiness": {"plugin": "win-overlay"}}`, "n Overlay [] 10.1.0.0/24"},
		{flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"Policies": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{flannel, fmt.Sprintf(`{"subnetFile": "s", "delegate": {"AdditionalArgs": `+v2+`}}`, "192.0.2.1"), "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{flannel, fmt.Sprintf(`{"subnetFile": "s", "policies": `+v2+`}`, ""), "L2Bridge s [L2Bridge]"},
		{flannel, `{"subnetFile": "s", "policies": [{"Value": {"Type": "PA", "PA": "192.0.2.1"}}]}`, "L2Bridge s [L2Bridge] 192.0.2.1/32"},
		{flannel, `{"subnetFile": 5, "delegate": "x", "policies": {}}`, "L2Bridge /run/flannel/subnet.env [L2Bridge]"},
		{calico, `{"name": "k8s-pod-network", "mode": "vxlan", "nodename_file": "f"}`, "Calico Overlay f [Overlay L2Bridge] boot"},
		{calico, `{"mode": "", "ipam": {"subnet": "usePodCidr"}}`, "Calico L2Bridge /var/lib/calico/nodename [Overlay L2Bridge] boot"},
		{calico, `{"mode": "windows-bgp", "nodename_file": "f", "nodename_file_optional": true}`, "Calico L2Bridge [Overlay L2Bridge] boot"},
		{calico, `{"mode": "none", "nodename_file": "f"}`, "f []"},
		{calico, `{"readiness": {"gateOnly": true}}`, "Calico [Overlay L2Bridge] boot"},
	} {
		n := parse(t, tc.wrapper, tc.entry).Needs()
		got := fmt.Sprintln(n.HNS.Network, n.HNS.Type, n.SubnetFile, n.NodenameFile, n.HNS.EndpointOn, n.HNS.Subnet, n.HNS.NodeIP, map[bool]string{true: "boot"}[n.Boot])
		if got = strings.Join(strings.Fields(strings.ReplaceAll(got, "invalid Prefix", "")), " "); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.entry, got, tc.want)
		}
	}
}

const follower = `{"name":"ours","cniVersion":"1.1.0","type":"hnsgate-calico","stale":1,"runtimeConfig":{"dns":{}},"readiness":{"source":"x"}}`

var sources = []string{
	`{"name":"theirs","cniVersion":"0.3.1","type":"calico","mode":"vxlan"}`,
	"\ufeff" + `{"name":"theirs","plugins":[{"type":"tuning"},{"type":"Calico.EXE","mode":"vxlan"}]}`,
	`{"name":"theirs","plugins":[{"type":"calico-win","mode":"vxlan","readiness":{"timeout":1}}]}`,
}

func TestFollow(t *testing.T) {
	for _, source := range sources {
		file, err := parseFile([]byte(source))
		if err != nil {
			t.Fatal(err)
		}
		c, err := parse(t, calico, follower).Follow(file)
		const want = `{"type":"calico","mode":"vxlan","name":"ours","cniVersion":"1.1.0","runtimeConfig":{"dns":{}}}`
		if got := c.ForPlugin().Bytes(); err != nil || string(got) != want || c.Timeout != DefaultTimeout {
			t.Errorf("%s: got %s, %v", source, got, err)
		}
	}
	file, _ := parseFile([]byte(`{"type":"nat"}`))
	if _, err := parse(t, calico, follower).Follow(file); err == nil || !strings.Contains(err.Error(), `only ["nat"]`) {
		t.Errorf("with no matching entry: %v", err)
	}
}

// FuzzParse holds that the real plugin gets every key that is not ours, unchanged.
func FuzzParse(f *testing.F) {
	f.Add([]byte(everySetting))
	f.Add([]byte(`{"name":"n","delegate":{"type":"win-overlay","policies":[{"value":{"type":"PA","PA":"192.0.2.1"}}]},"n":1e400}`))
	for block := range badBlocks {
		f.Add([]byte(`{"type":"x","readiness":` + block + `}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, w := range []Wrapper{flannel, calico} {
			c, _ := Parse(w, data)
			if c.Entry == nil {
				return
			}
			c.Needs()
			if c.Timeout < 0 || c.Timeout > maxTimeout || c.Plugin == "" || strings.ContainsAny(c.Plugin, `/\`) {
				t.Fatalf("settings %+v", c.Settings)
			}
			var before, after map[string]json.RawMessage
			var seen struct {
				Type      string
				Readiness json.RawMessage
			}
			out := c.ForPlugin().Bytes()
			if json.Unmarshal(data, &before) != nil || json.Unmarshal(out, &after) != nil || json.Unmarshal(out, &seen) != nil ||
				seen.Type != c.Plugin || seen.Readiness != nil {
				t.Fatalf("the plugin gets %s", out)
			}
			for key, value := range before {
				if !strings.EqualFold(key, "type") && !strings.EqualFold(key, "readiness") && !bytes.Equal(value, after[key]) {
					t.Fatalf("%q was %s and is %s", key, value, after[key])
				}
			}
		}
	})
}

// FuzzFollow holds that no source changes what the runtime injected.
func FuzzFollow(f *testing.F) {
	for _, source := range sources {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parseFile(data)
		if err != nil {
			return
		}
		c, _ := parse(t, calico, follower).Follow(file)
		c.Needs()
		var seen struct {
			Name, CNIVersion, Type string
			RuntimeConfig          json.RawMessage
		}
		out := c.ForPlugin().Bytes()
		if json.Unmarshal(out, &seen) != nil || fmt.Sprintf("%s", seen) != `{ours 1.1.0 calico {"dns":{}}}` {
			t.Fatalf("the plugin gets %s", out)
		}
	})
}
