package linux

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hnsgate/hnsgate/test/build"
	"github.com/hnsgate/hnsgate/test/local"
	"github.com/hnsgate/hnsgate/test/recorder"
)

// untidyFile returns a whole lease with stray lines in it.
func untidyFile(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	lines := strings.Fields(local.SubnetEnv)
	lines[3] = "FLANNEL_IPMASQ=" + pick("true", "true", "false", "0", "1", "", "no", "yes")
	for range r.IntN(4) {
		lines = slices.Insert(lines, r.IntN(len(lines)+1), pick(
			"EOF", "; comment", "REM x", "ECHO is on.", "", "=", "\xff\xfe", "\x00\x00", "a\rb", "OTHER=1",
			"set FLANNEL_MTU=9000", `"FLANNEL_MTU=9000"`, " FLANNEL_SUBNET=none", "export FLANNEL_IPV6_SUBNET=fd00::1/64",
		))
	}
	newline := pick("\n", "\r\n")
	return strings.Join(lines, newline) + newline + pick("", "", "\x00\x00\x00\x00", "EOF", "E\x00O\x00F\x00\r\x00\n\x00")
}

// The real flannel plugin is the judge. Its delegate records what it made of the file.
func TestWhateverFlannelReadsAsAWholeLeasePassesUnchanged(t *testing.T) {
	n := local.New(t, "flannel", "flannel-win")
	build.Copy(t, "linux", "recorder", n.Path("bin/host-local"))
	delegate := recorder.Plugin(n.Path("bin/host-local"))
	// add returns the delegate's config, or "" if the ADD has failed.
	add := func(plugin, settings string) string {
		entry := n.Entry(plugin, settings)
		if n.Wait(n.Start(n.Command(plugin, "ADD", entry))).ExitCode != 0 {
			return ""
		}
		calls := delegate.Calls("ADD")
		var sorted map[string]json.RawMessage
		build.Must(t, json.Unmarshal([]byte(calls[len(calls)-1].Stdin), &sorted))
		text, _ := json.Marshal(sorted)
		return string(text)
	}
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		file := untidyFile(r)
		n.Write(local.SubnetFile, file)
		unwrapped, wrapped := add("flannel", ""), add("flannel-win", `, "timeout": 0`)
		if unwrapped == "" || wrapped != unwrapped {
			t.Fatalf("seed %d, %q:\nunwrapped: %s\n  wrapped: %s", seed, file, unwrapped, wrapped)
		}

		// A crash can leave NULs in the place of what was not written.
		if end := strings.Index(file, "IPMASQ=true"); end >= 0 {
			cut := file[:max(end+len("IPMASQ=tru")-r.IntN(20), 0)] + strings.Repeat("\x00", r.IntN(2)*8)
			n.Write(local.SubnetFile, cut)
			if add("flannel-win", `, "timeout": 0`) != "" {
				t.Fatalf("seed %d: %q has passed", seed, cut)
			}
		}
	}
}
