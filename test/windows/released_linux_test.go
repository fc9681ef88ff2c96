package windows

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/node"
)

// released returns a file that commit 34f70b7 wrote on node.RKE2Calico. These
// files never change: a later release adds a folder of its own.
func released(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", "released", name))
	build.Must(t, err)
	return string(data)
}

func TestTheReleasedStateAndConfigOpen(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp() // its first network has the ID that is in the state file
	s.Put("calico-win", installed(s))
	s.Write(s.Conf+ours, released(t, "00-hnsgate.conflist"))
	s.Write(node.StateDir+`\boot-Calico.json`, released(t, "boot-Calico.json"))
	s.Use(s.Dirs)
	timesOut(t, s.Call("ADD", "held"), time.Second, "boot: ", "it was in use in an earlier boot")

	s.Remove(node.StateDir)
	getsAddress(t, s.Call("ADD", "web"))
	contains(t, changesNothing(t, s, 0, tool(s), "install", "--timeout", "1", "--interface", "Ether*"), "nothing to change")
	if s.Read(s.Conf+ours) != released(t, "00-hnsgate.conflist") {
		t.Errorf("the config was rewritten:\n%s", s.Read(s.Conf+ours))
	}
}

func TestTheReleasedLogAndJSONFields(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	s.BringUp()
	s.Write(node.LogFile, released(t, "hnsgate.log"))
	exits(t, s.Run(tool(s), "install", "--observe"), 0)
	out := s.Run(tool(s), "doctor", "--json")
	exits(t, out, 0)

	type report struct {
		Program, ConfDir, BinDir string
		OK, Ready                bool
		Findings                 []struct{ Group, Check, Status string }
		Waits                    struct {
			Log, First, Last           string
			Count, MedianMs, LongestMs int
			Outcomes, Checks           map[string]int
		}
	}
	var then, now report
	build.Must(t, json.Unmarshal([]byte(released(t, "doctor.json")), &then))
	build.Must(t, json.Unmarshal([]byte(out.Stdout), &now))
	asText := func(r report) string { text, _ := json.Marshal(r); return string(text) }
	for _, finding := range regexp.MustCompile(`\{"Group[^}]*\}`).FindAllString(asText(then), -1) {
		contains(t, asText(now), finding)
	}
	then.Findings, now.Findings = nil, nil
	if asText(then) != asText(now) {
		t.Errorf("\n was %s\n  is %s", asText(then), asText(now))
	}
	contains(t, out.Stdout, regexp.MustCompile(`(?m)^ +"\w+": `).FindAllString(released(t, "doctor.json"), -1)...)

	s.Remove(node.LogFile)
	s.SetAdapter("Ethernet")
	succeeds(t, s.Call("RELOAD", ""))
	getsAddress(t, s.Call("ADD", "web"))
	contains(t, s.Read(node.LogFile), regexp.MustCompile(`"\w+":`).FindAllString(released(t, "hnsgate.log"), -1)...)
}

func TestTheReleasedFlagsAndExitCodes(t *testing.T) {
	s := deploy(t, node.RKE2Calico)
	for _, usage := range strings.Split(released(t, "flags.txt")+secondRelease(t, "flags.txt")+thirdRelease(t, "flags.txt"), "usage: calico-win ")[1:] {
		// A flag, and the name of its value if it takes one.
		exits(t, s.Run(tool(s), "help", strings.Fields(usage)[0]), 0, regexp.MustCompile(`(?m)^  --\S+ \S*`).FindAllString(usage, -1)...)
	}
	for _, tc := range []struct {
		args string
		code int
	}{
		{"version", 0},
		{"help", 0},
		{"uninstall", 0},
		{"install --dry-run", 0},
		{"wait --ip " + node.IP, 0},
		{"doctor", 1},
		{"wait --timeout 0", 1},
		{`install --conf-dir C:\absent`, 1},
		{"instal", 2},
		{"doctor --jsn", 2},
		{`doctor --nodes C:\absent`, 2},
		{"install --timeout soon", 2},
		{"install --watch --dry-run", 2},
	} {
		t.Run(tc.args, func(t *testing.T) {
			exits(t, s.Run(append([]string{tool(s)}, strings.Fields(tc.args)...)...), tc.code)
		})
	}
}
