package netconf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

func parse(t *testing.T, plugin, entry string) Config {
	t.Helper()
	c, err := Parse([]byte(entry), plugin)
	if err != nil {
		t.Fatalf("%s: %v", entry, err)
	}
	return c
}

const everySetting = `{"READINESS": {"Timeout": "1m", "onTimeout": "Delegate", "plugin": "x", "gateonly": true, "network": "n",
	"networkType": "l2bridge", "nodeIP": "192.0.2.1", "interface": "E*", "files": ["a"], "skip": ["Boot"], "source": "s", "logFile": ""}}`

func TestSettings(t *testing.T) {
	defaults := Settings{Timeout: 20 * time.Second, Plugin: "flannel", LogFile: DefaultLogFile}
	for _, tc := range []struct {
		name  string
		entry string
		want  Settings
	}{
		{"no block", `{}`, defaults},
		{"a null block", `{"readiness": null}`, defaults},
		{"a null value", `{"readiness": {"logFile": null}}`, defaults},
		{"every setting", everySetting, Settings{
			Timeout: time.Minute, DelegateOnTimeout: true, Plugin: "x", GateOnly: true, Network: "n", NetworkType: "L2Bridge",
			NodeIP: netip.MustParsePrefix("192.0.2.1/32"), Interface: "E*", Files: []string{"a"}, Skip: []string{"boot"}, Source: "s", LogFile: "",
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := parse(t, "flannel", tc.entry).Settings; !reflect.DeepEqual(got, tc.want) {
				t.Errorf("%s: got %+v", tc.entry, got)
			}
		})
	}
	for _, tc := range []struct {
		value string
		want  time.Duration
	}{
		{`0`, 0},
		{`"0"`, 0},
		{`1.5`, 1500 * time.Millisecond},
		{`"45"`, 45 * time.Second},
		{`2e2`, maxTimeout},
		{`"250ms"`, 250 * time.Millisecond},
	} {
		t.Run("timeout "+tc.value, func(t *testing.T) {
			if got := parse(t, "flannel", `{"readiness": {"timeout": `+tc.value+`}}`).Timeout; got != tc.want {
				t.Errorf("timeout %s: got %s", tc.value, got)
			}
		})
	}
}

var badBlocks = []struct{ block, want string }{
	{`[]`, "readiness: must be an object"},
	{`{"timout": 5}`, `unknown key "timout"; the nearest valid one is "timeout"`},
	{`{"node_ip": "x"}`, `the nearest valid one is "nodeIP"`},
	{`{"timeout": "soon"}`, `readiness.timeout: "soon" is not a duration`},
	{`{"timeout": -1}`, "readiness.timeout"},
	{`{"timeout": "NaN"}`, "readiness.timeout"},
	{`{"timeout": 1e300}`, "readiness.timeout"},
	{`{"timeout": true}`, "readiness.timeout"},
	{`{"timeout": 200.5}`, "over the limit of 200s"},
	{`{"onTimeout": "delgate"}`, `readiness.onTimeout: unknown value "delgate"; the nearest valid one is "delegate"`},

	{`{"skip": "boot"}`, "readiness.skip: must be a list of strings"},
	{`{"files": [""]}`, "readiness.files: has an empty path"},
	{`{"gateOnly": "yes"}`, "readiness.gateOnly: must be true or false"},
	{`{"network": 4096}`, "readiness.network: must be a string"},
	{`{"networkType": "vxlan"}`, "readiness.networkType"},
	{`{"nodeIP": "192.0.2"}`, "readiness.nodeIP"},
	{`{"plugin": "../flannel"}`, "readiness.plugin"},
	{`{"plugin": "..\\flannel"}`, "readiness.plugin"},
	{`{"plugin": ""}`, "readiness.plugin"},
	{`{"source": "/d/a", "logFile": "/d/log"}`, "readiness.logFile: must be outside the CNI config folder"},
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, tc := range badBlocks {
		t.Run(tc.block, func(t *testing.T) {
			_, err := Parse([]byte(`{"readiness": `+tc.block+`}`), "flannel")
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			}
		})
	}
}

func TestABadBlockStillLetsDELFindThePlugin(t *testing.T) {
	c, err := Parse([]byte(`{"readiness": {"timeout": [], "nonsense": 1, "plugin": "win-overlay", "gateOnly": "true", "sorce": "x"}}`), "flannel")
	if err == nil {
		t.Error("the block was accepted")
	}
	if c.Plugin != "win-overlay" {
		t.Errorf("the plugin is %q, want win-overlay", c.Plugin)
	}
	if !c.GateOnly {
		t.Error(`"true" in quotes was not taken for true`)
	}
	if c.Source != "" {
		t.Errorf("a misspelled key set the source to %q", c.Source)
	}
}

func TestForPlugin(t *testing.T) {
	c := parse(t, "flannel", `{"Type":"flannel-win","Big":9007199254740993,"Readiness":{},"delegate":{"type":"x","readiness":1}}`)
	if got := c.ForPlugin().Bytes(); string(got) != `{"Type":"flannel","Big":9007199254740993,"delegate":{"type":"x","readiness":1}}` {
		t.Errorf("got %s", got)
	}
}

const follower = `{"name":"ours","cniVersion":"1.1.0","type":"hnsgate-calico","stale":1,"runtimeConfig":{"dns":{}},"readiness":{"source":"x"}}`

var sources = []string{
	`{"name":"theirs","cniVersion":"0.3.1","type":"calico","mode":"vxlan"}`,
	"\ufeff" + `{"name":"theirs","plugins":[{"type":"tuning"},{"type":"Calico.EXE","mode":"vxlan"}]}`,
	`{"name":"theirs","plugins":[{"type":"calico-win","mode":"vxlan","readiness":{"timeout":1}}]}`,
}

func TestWithEntryKeepsOnlyWhatTheRuntimeInjected(t *testing.T) {
	file, _ := parseFile([]byte(sources[0]))
	c := parse(t, "calico", follower).WithEntry(file.Entries[0])
	const want = `{"type":"calico","mode":"vxlan","name":"ours","cniVersion":"1.1.0","runtimeConfig":{"dns":{}}}`
	if got := c.ForPlugin().Bytes(); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if c.Timeout != DefaultTimeout {
		t.Errorf("the timeout changed to %s", c.Timeout)
	}
}

// FuzzParse checks that the real plugin gets every key that is not ours, unchanged.
func FuzzParse(f *testing.F) {
	f.Add([]byte(everySetting))
	f.Add([]byte(`{"name":"n","delegate":{"type":"win-overlay","policies":[{"value":{"type":"PA","PA":"192.0.2.1"}}]},"n":1e400}`))
	for _, tc := range badBlocks {
		f.Add([]byte(`{"type":"x","readiness":` + tc.block + `}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, plugin := range []string{"flannel", "calico"} {
			c, _ := Parse(data, plugin)
			if c.Entry == nil {
				return
			}
			if c.Timeout < 0 || c.Timeout > maxTimeout {
				t.Fatalf("the timeout %s is out of range", c.Timeout)
			}
			if c.Plugin == "" || strings.ContainsAny(c.Plugin, `/\`) {
				t.Fatalf("the plugin %q is not a bare name", c.Plugin)
			}
			var before, after map[string]json.RawMessage
			var seen struct {
				Type      string
				Readiness json.RawMessage
			}
			out := c.ForPlugin().Bytes()
			if err := errors.Join(json.Unmarshal(data, &before), json.Unmarshal(out, &after), json.Unmarshal(out, &seen)); err != nil {
				t.Fatalf("the plugin gets %s: %v", out, err)
			}
			if seen.Type != c.Plugin {
				t.Fatalf("the plugin gets the type %q, want %q", seen.Type, c.Plugin)
			}
			if seen.Readiness != nil {
				t.Fatalf("the plugin gets the readiness block: %s", out)
			}
			for key, value := range before {
				isOurs := strings.EqualFold(key, "type") || strings.EqualFold(key, "readiness") || strings.EqualFold(key, ChainKey)
				if !isOurs && !bytes.Equal(value, after[key]) {
					t.Fatalf("%q was %s and is %s", key, value, after[key])
				}
			}
		}
	})
}

// FuzzFollow checks that no source changes what the runtime injected.
func FuzzFollow(f *testing.F) {
	for _, source := range sources {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parseFile(data)
		if err != nil {
			return
		}
		c := parse(t, "calico", follower).WithEntry(file.Entries[0])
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

func TestAnUnknownNameInSkipIsNamedButIsNoFault(t *testing.T) {
	c := parse(t, "flannel", `{"readiness": {"skip": ["management_ip"]}}`)
	err := CheckSkip(c.Skip, []string{"boot", "management-ip"})
	if err == nil || !strings.Contains(err.Error(), `the nearest valid one is "management-ip"`) {
		t.Errorf("got %v", err)
	}
}
