package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"github.com/hnsgate/hnsgate/internal/boot/boottest"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestASurveyRunsEveryNamedCheckInOrder(t *testing.T) {
	n := newNode(t, "down")
	g := n.gate(`"source": "absent", "files": ["absent"], "nodeIP": "192.0.2.10"`)
	g.Host.Boot = new(boottest.Host)
	g.Config.Wrapper.Needs = func(c config.Config) config.Needs {
		needs := config.CalicoNeeds(c)
		needs.SubnetFile = n.path("subnet.env")
		return needs
	}
	var got []hnsready.Check
	for _, v := range g.Survey(t.Context()).Verdicts {
		got = append(got, v.Check)
	}
	if !slices.Equal(got, config.Checks()) {
		t.Errorf("got %v", got)
	}
}

func TestChecks(t *testing.T) {
	const ipv6Only = "FLANNEL_IPV6_NETWORK=fd00::/56\nFLANNEL_IPV6_SUBNET=fd00::1/64\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n"
	for _, tc := range []struct {
		linux                      bool
		fault, file, setting, want string
	}{
		{file: ipv6Only, want: "has no IPv4 subnet"},
		{file: ipv6Only, linux: true, want: "ready"},
		{file: "\ufeff" + subnetEnv, want: "ready"},
		{file: "\ufeff" + subnetEnv, setting: `"gateOnly": true`, want: "it is saved as UTF-8 with a byte order mark"},
		{file: "# fine\r\n" + subnetEnv, setting: `"gateOnly": true`, want: "ready"},
		{fault: "no plugin", setting: `"gateOnly": true`, want: "ready"},
		{fault: "no file", setting: `"skip": ["subnet-file"]`, want: "ready"},
		{fault: "other subnet", setting: `"skip": ["subnet-file"]`, want: "subnet: "},
		{setting: `"files": [".", "absent"]`, want: "absent does not exist"},
		{setting: `"source": "absent", "skip": ["source"]`, want: "ready"},
		{linux: true, fault: "down", want: "ready"},
		{linux: true, setting: `"network": "flannel.1"`, want: "ready"},
		{linux: true, setting: `"network": "flannel.2"`, want: "network: link flannel.2 does not exist"},
		{linux: true, setting: `"network": "off"`, want: "network: link off is down"},
		{linux: true, setting: `"network": "Ethernet"`, want: "subnet: link Ethernet has no address in 10.42.2.0/24"},
	} {
		n := newNode(t, tc.fault)
		if tc.file != "" {
			n.write("subnet.env", tc.file)
		}
		g := n.gate(tc.setting)
		g.Host.HasHNS = !tc.linux
		if got := g.Survey(t.Context()).Verdict().String(); !strings.Contains(got, tc.want) {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestMessage(t *testing.T) {
	for _, tc := range []struct {
		faults        []string
		setting, want string
	}{
		{[]string{"no file", "no address"}, "", "network is not ready after 20s: subnet-file: FILE does not exist; HNS network flannel.4096 " +
			"has management IP 192.0.2.10 but no adapter holds it, so flanneld has probably given up: read its log"},
		{[]string{"no file", "no network"}, `"timeout": 1.5`, "network is not ready after 1.5s: subnet-file: FILE does not exist; " +
			"HNS network flannel.4096 does not exist, so flanneld has not got that far or is not running: read its log"},
		{[]string{"no file", "hung"}, "", "network is not ready after 20s: subnet-file: FILE does not exist; a query to HNS got no answer, which may be the cause"},
		{[]string{"no file"}, `"timeout": 0.9`, "not ready: subnet-file: FILE does not exist; flanneld writes it"},
		{[]string{"hung"}, `"timeout": 0`, "not ready: hns: a query to HNS got no answer; "},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, tc.faults...)
			msg, details := n.gate(tc.setting).Wait(t.Context(), Hooks{}).Message()
			if got := strings.ReplaceAll(msg+"; "+details, n.path("subnet.env"), "FILE"); !strings.HasPrefix(got, tc.want) {
				t.Errorf("\n got %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestAMessageIsOneShortLine(t *testing.T) {
	for _, seen := range []string{strings.Repeat("网\n", 900), "\xff\x1b[0m the network is\tnot ready"} {
		for _, remedy := range []string{"do this", strings.Repeat("é", 900) + " do this"} {
			o := Outcome{Report: Report{Verdicts: []hnsready.Verdict{{Check: "files", State: hnsready.Fails, Seen: seen + " is absent", Remedy: remedy}}}}
			msg, details := o.Message()
			got := fmt.Sprintf("%s; %s", msg, details)
			if len(got) > maxMessage || !utf8.ValidString(got) || strings.ContainsAny(got, "\n\x1b") || strings.Contains(got, retrySoon) ||
				!strings.HasPrefix(msg, "not ready: files: ") || !strings.HasSuffix(msg, "is absent") || !strings.HasSuffix(details, "do this") {
				t.Errorf("%d bytes: %q", len(got), got)
			}
		}
	}
}
