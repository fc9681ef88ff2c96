package watcher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/doctor"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/watcher/repair"
)

// totals count from the watcher's start.
type totals struct {
	waits          map[string]int // by the log's msg
	waited         time.Duration
	pluginFailures int
}

func (t *totals) add(e eventlog.Event) {
	if e.IsFailedADD() {
		t.pluginFailures++
	}
	if !e.EndsAWait() {
		return
	}
	outcome := strings.ReplaceAll(e.Msg, " ", "_")
	if e.Msg == eventlog.Delegated && e.IsSilence() {
		outcome = "could_not_tell"
	}
	t.waits[outcome]++
	t.waited += time.Duration(max(e.WaitedMs, 0)) * time.Millisecond
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics returns Prometheus's text format. Its client library would add megabytes to every pod's start.
func (t *totals) metrics(r doctor.Report, repairs repair.Counts) string {
	var b strings.Builder
	var name string
	family := func(suffix, kind, help string) {
		name = "hnsgate_" + suffix
		fmt.Fprintf(&b, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	}
	sample := func(value float64, labels ...string) { // names and values in turn
		var pairs []string
		for pair := range slices.Chunk(labels, 2) {
			pairs = append(pairs, pair[0]+`="`+labelEscaper.Replace(strings.ToValidUTF8(pair[1], "?"))+`"`)
		}
		set := strings.TrimSuffix("{"+strings.Join(pairs, ",")+"}", "{}")
		fmt.Fprintf(&b, "%s%s %s\n", name, set, strconv.FormatFloat(value, 'f', -1, 64))
	}

	family("info", "gauge", "The version, and whether it is observing, enforcing or not installed.")
	sample(1, "version", r.Version, "mode", r.Installed.Mode)
	family("ready", "gauge", "Whether every readiness check passed in the last look.")
	sample(oneIf(r.Ready))
	if !r.Ready {
		family("failing_check", "gauge", "The first check that did not pass.")
		sample(1, "check", string(r.Verdict.Check), "reason", string(r.Verdict.Reason))
	}
	family("finding", "gauge", "Each finding of doctor that is not ok.")
	for _, f := range r.Findings {
		if f.Status != doctor.OK {
			sample(1, "group", f.Group, "check", string(f.Check), "status", string(f.Status))
		}
	}
	family("last_look_timestamp_seconds", "gauge", "When the last look ended.")
	sample(float64(r.At.Unix()))
	if r.PodsKnown {
		family("pods_cut_off", "gauge", "Running pods that have lost their endpoint.")
		sample(float64(len(r.CutOff)))
	}
	family("waits_total", "counter", "ADDs that did not find the node ready, by how they ended.")
	for _, outcome := range []string{"ready", "timed_out", "gave_way", "delegated", "could_not_tell"} {
		sample(float64(t.waits[outcome]), "outcome", outcome)
	}
	family("waited_seconds_total", "counter", "The time that those ADDs waited.")
	sample(t.waited.Seconds())
	family("plugin_failures_total", "counter", "ADDs in which the real plugin failed.")
	sample(float64(t.pluginFailures))
	family("repairs_total", "counter", "Tries to stop the sandbox of a pod that was cut off.")
	sample(float64(repairs.Failed), "result", "failed")
	sample(float64(repairs.Stopped), "result", "stopped")
	family("repair_halted", "gauge", "Whether repair has halted, since the pods that it stopped have no network yet.")
	sample(oneIf(r.RepairHalted))
	return b.String()
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
