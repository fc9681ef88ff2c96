package doctor

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/host/hosttest"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	theirs = `{"name": "n", "cniVersion": "1.0.0", "type": "flannel", "subnetFile": "subnet.env", "delegate": {"type": "win-overlay"}}`
	ours   = `{"name": "n", "cniVersion": "1.0.0", "plugins": [{"type": "flannel-win", "subnetFile": "subnet.env", "delegate": {"type": "win-overlay"}, "readiness": {"source": "10.conf", "logFile": "log/log"}}]}`
)

// examine runs doctor on a healthy, installed node with some files changed. An empty content removes one,
// and the content "empty" leaves one with nothing in it.
func examine(t *testing.T, changes map[string]string, nodes string) (Report, error) {
	t.Chdir(t.TempDir())
	files := map[string]string{
		"00-hnsgate.conflist": ours, "10.conf": theirs, "flannel": "x", "flannel-win": "x", "win-overlay": "x", "host-local": "x",
		"subnet.env": "FLANNEL_NETWORK=10.42.0.0/16\nFLANNEL_SUBNET=10.42.2.1/24\nFLANNEL_MTU=1450\nFLANNEL_IPMASQ=true\n",
	}
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(strings.TrimSuffix(content, "empty")), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	options := Options{NodeName: "WIN-1"}
	var err error
	if nodes != "" {
		options.Members, err = survey.ReadMembers(strings.NewReader(nodes))
	}
	surveyor := survey.Surveyor{Machine: hosttest.New(t, hosttest.Linux), Profile: profile.Flannel, Timeout: time.Minute, Thorough: true, IsWatcher: true}
	return Judge(surveyor.Read(t.Context(), containerd.Runtime{Dirs: containerd.Dirs{Conf: ".", Bin: "."}, MaxConfigs: 1}), options), err
}

// expect wants a finding whose status and check are head, as in "fail config", and whose text contains seen.
// With an empty head it wants every finding to be ok.
func expect(t *testing.T, r Report, head, seen string) {
	t.Helper()
	if wantOK := !strings.HasPrefix(head, "fail"); r.OK != wantOK {
		t.Errorf("the report's OK is %t, want %t:\n%s", r.OK, wantOK, r.Text(false))
	}
	if head == "" {
		if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status != OK }) {
			t.Errorf("want every finding to be ok:\n%s", r.Text(false))
		}
		return
	}
	i := slices.IndexFunc(r.Findings, func(f Finding) bool {
		return f.Status != OK && fmt.Sprint(f.Status, " ", f.Check) == head && strings.Contains(f.Seen, seen)
	})
	if i < 0 {
		t.Errorf("want %s: %s\n%s", head, seen, r.Text(false))
		return
	}
	if r.Findings[i].Remedy == "" {
		t.Errorf("%s has no remedy", head)
	}
	if r.Findings[i].Expected == "" {
		t.Errorf("%s does not say what it expected", head)
	}
}

func TestInstallation(t *testing.T) {
	setting := func(s string) string { return strings.Replace(ours, `"source"`, s+`, "source"`, 1) }
	for _, tc := range []struct{ name, file, content, head, rest string }{
		{"healthy", "", "", "", ""},
		{"not installed", "00-hnsgate.conflist", "", "warn wrapper", "not installed"},
		{"a NAT config sorts first", "0-containerd-nat.json", `{"name": "nat", "type": "nat"}`, "fail shadow", "0-containerd-nat.json sorts ahead of 00-hnsgate.conflist"},
		{"the source sorts first", "0-flannel.conf", theirs, "fail shadow", "sorts ahead of 00-hnsgate.conflist"},
		{"a byte order mark", "00-hnsgate.conflist", "\ufeff" + ours, "fail config", "byte order mark"},
		{"broken JSON", "00-hnsgate.conflist", "{", "fail config", "containerd cannot load"},
		{"a misspelt key", "00-hnsgate.conflist", setting(`"timout": 1`), "fail config", `"timout"`},
		{"no wrapper", "flannel-win", "", "fail wrapper", "every pod fails"},
		{"an empty wrapper", "flannel-win", "empty", "fail wrapper", "cannot be started"},
		{"no real plugin", "flannel", "", "fail plugin", "there is no flannel"},
		{"no IPAM plugin", "host-local", "", "fail binaries", "there is no host-local"},
		{"no delegate", "win-overlay", "", "fail binaries", "there is no win-overlay"},
		{"a long timeout with a source", "00-hnsgate.conflist", setting(`"timeout": 60`), "warn timeout", "can stall containerd"},
		{"a long timeout without one", "00-hnsgate.conflist", strings.Replace(ours, `"source": "10.conf"`, `"timeout": 60`, 1), "fail timeout", "can stall containerd"},
		{"the source has changed", "10.conf", strings.Replace(theirs, `"type"`, `"capabilities": {"dns": true}, "type"`, 1), "warn follows", "does not match 10.conf"},
		{"an empty real plugin", "flannel", "empty", "fail plugin", "cannot be started"},
		{"an empty IPAM plugin", "host-local", "empty", "fail binaries", "is empty"},
		{"a file in place of the log folder", "log", "a file", "warn writable", "is not a folder"},
		{"no source", "10.conf", "", "fail source", "10.conf does not exist"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r, err := examine(t, map[string]string{tc.file: tc.content}, "")
			if err != nil {
				t.Fatal(err)
			}
			expect(t, r, tc.head, tc.rest)
		})
	}
}

func TestANodeWithNoConfigIsNotReady(t *testing.T) {
	r, _ := examine(t, map[string]string{"00-hnsgate.conflist": "", "10.conf": ""}, "")
	expect(t, r, "fail config", "there is no CNI config")
	if r.Ready {
		t.Error("it is called ready")
	}
}

func TestWaits(t *testing.T) {
	line := func(msg, check string, ms int) string {
		return fmt.Sprintf(`{"time":"2026-01-02T03:04:05Z","msg":%q,"check":%q,"waitedMs":%d,"pod":"%d"}`+"\n", msg, check, ms, ms/2000)
	}
	r, _ := examine(t, map[string]string{
		"log/log.1": line("waiting", "hns", 0) + line("ready", "hns", 1500) + "junk\n",
		"log/log":   line("timed out", "subnet-file", 20001) + line("ready", "subnet-file", 3000) + line("failed", "", 0),
	}, "")
	const want = "3 pods, the last at 2026-01-02 03:04:05: median 3s, longest 20s\n" +
		"  each pod's last try that was held or let through: ready (2), timed out (1); failing checks: subnet-file (2), hns (1)"
	if !strings.Contains(r.Text(false), want) {
		t.Errorf("want %q in:\n%s", want, r.Text(false))
	}
	if strings.Contains(r.Text(false), "\x1b") {
		t.Errorf("the plain text has an escape sequence: %q", r.Text(false))
	}
	if !strings.Contains(r.Text(true), "\x1b[32mok") {
		t.Errorf("the coloured text has no green ok: %q", r.Text(true))
	}
}

func aNode(name, metadata, cidr, ip string) string {
	return fmt.Sprintf(`{"kind": "Node", "metadata": {%s "name": %q}, "spec": {"podCIDR": %q},
		"status": {"addresses": [{"type": "InternalIP", "address": %q}, {"type": "ExternalIP", "address": "203.0.113.1"}], "images": [{}]}}`, metadata, name, cidr, ip)
}

func list(nodes ...string) string {
	return `{"apiVersion": "v1", "items": [` + strings.Join(nodes, ",") + `], "kind": "List", "metadata": {"resourceVersion": ""}}`
}

func TestCluster(t *testing.T) {
	own := func(metadata string) string { return aNode("win-1", metadata, "10.42.2.0/24", "192.0.2.10") }
	annotated := func(annotations string) string { return own(`"annotations": {` + annotations + `},`) }
	large := []string{}
	for i := range 5000 {
		large = append(large, aNode(fmt.Sprint("n", i), "", "", fmt.Sprintf("198.18.%d.%d", i/256, i%256)))
	}
	for _, tc := range []struct{ name, nodes, head, rest string }{
		{"a single Node", own(""), "", ""},
		{"a large cluster", list(append(large, annotated(`"projectcalico.org/IPv4Address": "192.0.2.10/24"`))...), "", ""},
		{"UTF-16", "\xff\xfe" + strings.Join(strings.Split(list(own("")), ""), "\x00") + "\x00", "", ""},
		{"a name with a domain", list(aNode("win-1.example.com", "", "10.42.2.0/24", "192.0.2.10")), "", ""},
		{"two Nodes in a row", own("") + "\n" + aNode("old", "", "", "192.0.2.10"), "fail node-conflict", "Node old claims"},
		{"the last of two lists counts", list(aNode("win-1", "", "10.42.7.0/24", "192.0.2.10")) + list(own("")), "", ""},
		{"this Node is not listed", list(large[:2]...), "fail node", "none of the 2 Nodes is named WIN-1"},
		{"it is being deleted", own(`"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["wrangler.cattle.io/node"],`), "fail node", "blocked by the finalizer wrangler.cattle.io/node"},
		{"a stale Calico address", annotated(`"projectcalico.org/IPv4Address": "192.0.2.9/24"`), "fail node-address", "IPv4Address is 192.0.2.9"},
		{"a stale flannel address", annotated(`"flannel.alpha.coreos.com/public-ip": "192.0.2.9"`), "fail node-address", "public-ip is 192.0.2.9"},
		{"a flannel address behind NAT", annotated(`"flannel.alpha.coreos.com/public-ip": "192.0.2.9", "flannel.alpha.coreos.com/public-ip-overwrite": "192.0.2.9"`), "", ""},
		{"a stale InternalIP", aNode("win-1", "", "10.42.2.0/24", "192.0.2.9"), "fail node-address", "InternalIP is 192.0.2.9"},
		{"another Node has our address", list(aNode("old", "", "", "192.0.2.10"), own("")), "fail node-conflict", "Node old claims this host's 192.0.2.10"},
		{"another podCIDR", aNode("win-1", "", "10.42.7.0/24", "192.0.2.10"), "fail node-cidr", "podCIDR is 10.42.7.0/24, but subnet.env has 10.42.2.0/24"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r, err := examine(t, nil, tc.nodes)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, r, tc.head, tc.rest)
		})
	}
}

func TestWhatIsNotANodeList(t *testing.T) {
	whole := list(aNode("a", "", "", ""))
	for _, tc := range []struct{ name, input, want string }{
		{"a table", "NAME STATUS", "invalid character"},
		{"blank", " ", "empty or cut off"},
		{"cut in the middle", whole[:70], "empty or cut off"},
		{"cut at the end", whole[:len(whole)-1], "empty or cut off"},
		{"an extra brace", whole + "}", "invalid character"},
		{"a second list that is cut", whole + whole[:70], "empty or cut off"},
		{"an array", "[]", "where { should be"},
		{"an empty list", list(), "no nodes"},
		{"a list of pods", list(`{"kind": "Pod"}`), "kind Pod"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if _, err := survey.ReadMembers(strings.NewReader(tc.input)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%q: got %v, want %s", tc.input, err, tc.want)
			}
		})
	}
}

func TestTheBoundAdapter(t *testing.T) {
	first := netip.MustParseAddr("192.0.2.10")
	second := netip.MustParseAddr("198.51.100.7")
	alias := netip.MustParseAddr("198.51.100.8")
	local := map[netip.Addr]string{first: "Ethernet", second: "Backup", alias: "Backup"}
	for _, tc := range []struct {
		name   string
		want   Status
		claims []survey.Claim
	}{
		{"the annotation is on another adapter", Fails, []survey.Claim{{What: survey.InternalIP, IP: second}, {What: "annotation", IP: first}}},
		{"the InternalIP is on another adapter", Warns, []survey.Claim{{What: survey.InternalIP, IP: first}, {What: "annotation", IP: second}}},
		{"both are on the bound adapter", OK, []survey.Claim{{What: survey.InternalIP, IP: alias}, {What: "annotation", IP: second}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var r Report
			r.add("", nodeAdapter(input{owners: local, network: hnsready.Network{ManagementIP: second}}, survey.Member{Claims: tc.claims}))
			if got := r.Findings[0]; got.Status != tc.want {
				t.Errorf("%v: got %+v", tc.claims, got)
			}
		})
	}
}

func TestTextFromOutsideStaysText(t *testing.T) {
	r, _ := examine(t, nil, aNode("win-1", `"deletionTimestamp": "\u001b[2J", "finalizers": ["a\nb\u202e"],`, "", ""))
	if r.OK {
		t.Error("a Node that is being deleted is called ok")
	}
	if text := r.Text(false) + r.Brief(); strings.ContainsAny(text, "\x1b\u202e") {
		t.Errorf("a control character gets through: %q", text)
	}
	if strings.Contains(r.Brief(), "\n") {
		t.Errorf("the brief report has several lines: %q", r.Brief())
	}
}
