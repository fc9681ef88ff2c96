package windows

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

func TestTheREADMEsEdits(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(build.Root(), "README.md"))
	build.Must(t, err)
	diffs := regexp.MustCompile("(?s)```diff\n(.*?)```").FindAllStringSubmatch(string(readme), -1)
	if len(diffs) != 2 {
		t.Fatalf("the README has %d diffs", len(diffs))
	}
	side := func(diff, other string) string {
		return regexp.MustCompile(`(?m)^[`+other+`].*\n|^.`).ReplaceAllString(diff, "")
	}
	for i, name := range []string{"wrapped", "chained"} {
		t.Run(name, func(t *testing.T) {
			s := deploy(t, node.RKE2Flannel)
			s.Put("flannel-win", s.Exe("flannel-win"))
			s.Activate(strings.Replace(s.Unwrapped(), side(diffs[i][1], "+"), side(diffs[i][1], "-"), 1))
			add := s.Add("web")
			s.AwaitCheck("web", "subnet-file")
			s.BringUp()
			s.StartAgent()
			getsAddress(t, <-add)
			if out := doctor(s); out.ExitCode != 0 || strings.Contains(strings.ReplaceAll(out.Stdout, "warn    hns ", ""), "  warn ") {
				t.Errorf("doctor:\n%s", out)
			}
		})
	}
}

func TestMistakesInAChainAreNamed(t *testing.T) {
	const (
		bare    = `{"type":"flannel-win"}`
		gate    = `{"type":"flannel-win","readiness":{"gateOnly":true}}`
		flannel = `{"type":"flannel","delegate":{"type":"win-overlay","apiVersion":2}}`
		// calico-win's gate waits for an HNS network, which this entry does not need.
		calicoNone = `{"type":"calico","mode":"none","nodename_file_optional":true}`
	)
	for _, tc := range []struct {
		name, entries string
		want          []string
	}{
		{"a bare entry first", bare + "," + flannel, []string{"no gateOnly", "replace it with " + gate}},
		{"a bare entry last", flannel + "," + bare, []string{"no gateOnly", gate + ", ahead of the flannel entry"}},
		{"gateOnly beside readiness", `{"type":"flannel-win","gateOnly":true},` + flannel, []string{"replace it with " + gate, "warn entry the entry has gateOnly outside"}},
		{"the gate last", flannel + "," + gate, []string{"fail config", "move it ahead of the flannel entry"}},
		{"another subnetFile", gate + "," + strings.Replace(flannel, `"delegate"`, `"subnetFile":"c:/k/subnet.env","delegate"`, 1),
			[]string{`the same "subnetFile"`, `{"type":"flannel-win","subnetFile":"c:/k/subnet.env","readiness":{"gateOnly":true}}`}},
		{"Calico with mode none", strings.Replace(gate, "flannel", "calico", 1) + "," + calicoNone, []string{`the same "mode"`, `"mode":"none"`}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := node.RKE2Flannel
			if strings.Contains(tc.entries, "calico") {
				d = node.Operator
			}
			s := deploy(t, d)
			s.HNS.AddNetwork(healthy)
			subnetFile := node.SubnetFile
			if strings.Contains(tc.entries, "subnetFile") {
				subnetFile = `C:\k\subnet.env`
			}
			s.Write(subnetFile, node.SubnetEnv)
			s.Put(s.Wrapper(), s.Exe(s.Wrapper()))
			s.Activate(`{"name":"flannel.4096","cniVersion":"1.0.0","plugins":[` + tc.entries + `]}`)
			exits(t, doctor(s, "--brief"), 1, "config: ")
			out := unwrapLines(doctor(s))
			exits(t, out, 1, tc.want...)
			if strings.Contains(out.Stdout, "win-bridge.exe") || strings.Contains(out.Stdout, "disagree on the backend") {
				t.Errorf("it gives the wrong advice: %s", out)
			}
		})
	}
}

func TestTheErrorOfABareEntryOffersGateOnly(t *testing.T) {
	s := deploy(t, node.RKE2Flannel)
	s.BringUp()
	s.Wrap(`"timeout": 0, "interface": "Backup"`)
	if r := s.Call("ADD", "wrapped"); r.Err == "" || strings.Contains(r.Err, "gateOnly") {
		t.Errorf("a wrapped entry with a delegate: %+v", r)
	}
	s.Activate(`{"name": "flannel.4096", "cniVersion": "1.0.0", "plugins": [{"type": "flannel-win", "readiness": {"timeout": 0}}, {"type": "flannel"}]}`)
	fails(t, s.Call("ADD", "bare"), 11, `"readiness": {"gateOnly": true}`)
}

func TestEveryExampleForWindowsHasItsPolicies(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(build.Root(), "examples", "*"))
	build.Must(t, err)
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "linux") }) {
		example, err := os.ReadFile(path)
		build.Must(t, err)
		contains(t, path+strings.ToLower(string(example)), "outboundnat", "sdnroute")
	}
}
