package saved

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// format2Node is a Calico node as format 2 has it, an hour after its boot.
const format2Node = `{"Program": "calico-win", "Installation": {"Entry": {"Path": "a config", "Mode": %q}}, "Gate": {
	"HasHNS": true, "Needs": {"Network": "Calico", "Boot": true, "MendedByADD": true, "Skip": ["interface"]},
	"Network": {"Networks": {"Asked": true, "Value": [%s]}},
	"Pass": {"Now": "2026-01-01T01:00:00Z", "Uptime": 3600000000000, %s}, %s}}`

func TestFormat2KeepsItsHolds(t *testing.T) {
	const (
		network  = `{"ID": "a", "Name": "Calico", "Type": "Overlay", "ManagementIP": "192.0.2.10"}`
		usedOnce = `"Boot": {"Asked": true, "Value": {"Last": {"version": 1, "id": "a", "boot": 1}}}`
		underWay = `"Cleanup": {"State": "to come", "Start": "2026-01-01T00:50:00Z", "Why": "RKE2 runs"}`
		over     = `"Cleanup": {"State": "over", "Ago": 900000000000}`
	)
	heldSince := func(d time.Duration, start string) string {
		return fmt.Sprintf(`"Hold": {"NetworkID": "a", "Since": %d%s}`, d, start)
	}
	for _, tc := range []struct{ name, mode, network, pass, rest, want string }{
		{"a leftover", "enforce", network, heldSince(55*time.Minute, ""), usedOnce, "(it was in use in an earlier boot); pods are held for the agent's start-up, until 01:05:00 UTC at most"},
		{"a leftover while observing", "observe", network, heldSince(55*time.Minute, ""), usedOnce, "(it was in use in an earlier boot)"},
		{"a hold that has run out", "enforce", network, heldSince(50*time.Minute, ""), usedOnce, "ready"},
		{"a network that was accepted", "enforce", network, `"Passed": true`, strings.Replace(usedOnce, `"Last"`, `"Accepted": true, "Last"`, 1), "ready"},
		{"a running start-up", "enforce", network, heldSince(52*time.Minute, `, "Start": "2026-01-01T00:50:00Z"`), underWay, "until 01:02:00 UTC at most"},
		{"a new loss", "enforce", "", `"Passed": true, "LostFor": 9000000000`, over, "does not exist"},
		{"a loss that is left to the plugin", "enforce", "", `"Passed": true, "LostFor": 10000000000`, over, "ready"},
		{"the same with slow evidence", "enforce", "", `"Passed": true, "LostFor": 10000000000`, over + `, "CleanupIsSilent": true`, "ready"},
		{"one that has outlasted it", "enforce", "", `"Passed": true, "LostFor": 20000000000, "StillLost": true`, over, "has lasted for 20s, so the real plugin is left to make it"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n, err := read(zipOf(aboutEntry, `{"Format": 2}`, nodeEntry, fmt.Sprintf(format2Node, tc.mode, tc.network, tc.pass, tc.rest)))
			if err != nil {
				t.Fatal(err)
			}
			if got := reportOf(n).Verdict.String(); !strings.HasSuffix(got, tc.want) {
				t.Errorf("got %q, want it to end in %q", got, tc.want)
			}
		})
	}
}
