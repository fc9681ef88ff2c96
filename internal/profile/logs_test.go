package profile

import (
	"testing"
	"time"
)

func TestLastError(t *testing.T) {
	zone := time.FixedZone("the node's", 2*60*60)
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, zone)
	nine := time.Date(2026, 12, 27, 9, 0, 1, 0, zone)
	for _, tc := range []struct {
		name, log string
		want      LogEntry
	}{
		{"klog, with info lines after the error, from last year",
			"E1227 09:00:01.000000    4120 main.go:359] no adapter\r\nI1227 09:00:02.000000    4120 main.go:1] Stopping\r\n",
			LogEntry{Text: "no adapter", At: nine, IsError: true}},
		{"an error of an earlier start",
			"F1226 08:00:00.000000    7 main.go:359] old\nI1227 09:00:01.000000    8 main.go:1] Starting\n",
			LogEntry{Text: "old | Starting", At: nine}},
		{"Felix",
			"2026-12-27 09:00:01.000 [FATAL][4120] felix/daemon.go 12: no datastore\n",
			LogEntry{Text: "no datastore", At: nine, IsError: true}},
		{"a warning is no error",
			"2026-12-27 09:00:01.000 [WARNING][4120] daemon.go 12: slow\n",
			LogEntry{Text: "slow", At: nine}},
		{"a pod's line in two parts",
			"2026-12-27T07:00:01Z stderr P E1227 01:00:00.000000    4120 main.go:359] no ad\n2026-12-27T07:00:01Z stderr F apter\n",
			LogEntry{Text: "no adapter", At: nine, IsError: true}},
		{"a Go panic", "panic: nil map\n\ngoroutine 1:\n", LogEntry{Text: "panic: nil map", IsError: true}},
		{"a script", "one\ntwo\n\nthree\nfour", LogEntry{Text: "two | three | four"}},
		{"an empty log", "", LogEntry{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := LastError(tc.log, now)
			if got.Text != tc.want.Text || !got.At.Equal(tc.want.At) || got.IsError != tc.want.IsError {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}
