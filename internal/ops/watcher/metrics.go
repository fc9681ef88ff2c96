package watcher

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor"
	"github.com/hnsgate/hnsgate/internal/ops/watcher/repair"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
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

// writeMetrics replaces the file, in the format of a textfile collector.
func (t *totals) writeMetrics(path string, r doctor.Report, repairs repair.Counts) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { t.collect(out, r, repairs) }))
	families, err := registry.Gather()
	var content bytes.Buffer
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&content, family) // a buffer takes it all
	}
	return cmp.Or(err, files.InFolder(filepath.Dir(path), func() error { return files.Replace(path, &content, 0o644) }))
}

func (t *totals) collect(out chan<- prometheus.Metric, r doctor.Report, repairs repair.Counts) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	var sample func(value float64, labelValues ...string)
	family := func(name string, kind prometheus.ValueType, help string, labels ...string) {
		desc := prometheus.NewDesc("hnsgate_"+name, help, labels, nil)
		sample = func(value float64, labelValues ...string) {
			out <- prometheus.MustNewConstMetric(desc, kind, value, labelValues...)
		}
	}

	family("info", gauge, "The version, and whether it is observing, enforcing or not installed.", "version", "mode")
	sample(1, text.Printable(r.Version), r.Installed.Mode)
	family("ready", gauge, "Whether every readiness check passed in the last look.")
	sample(oneIf(r.Ready))
	if !r.Ready {
		family("failing_check", gauge, "The first check that did not pass.", "check", "reason")
		sample(1, string(r.Verdict.Check), string(r.Verdict.Reason))
	}
	family("finding", gauge, "Each finding of doctor that is not ok.", "group", "check", "status")
	for _, f := range r.Findings {
		if f.Status != doctor.OK {
			sample(1, f.Group, string(f.Check), string(f.Status))
		}
	}
	family("last_look_timestamp_seconds", gauge, "When the last look ended.")
	sample(float64(r.At.Unix()))
	if r.PodsKnown {
		family("pods_cut_off", gauge, "Running pods that have lost their endpoint.")
		sample(float64(len(r.CutOff)))
	}
	family("waits_total", counter, "ADDs that did not find the node ready, by how they ended.", "outcome")
	for _, outcome := range []string{"ready", "timed_out", "gave_way", "delegated", "could_not_tell"} {
		sample(float64(t.waits[outcome]), outcome)
	}
	family("waited_seconds_total", counter, "The time that those ADDs waited.")
	sample(t.waited.Seconds())
	family("plugin_failures_total", counter, "ADDs in which the real plugin failed.")
	sample(float64(t.pluginFailures))
	family("repairs_total", counter, "Tries to stop the sandbox of a pod that was cut off.", "result")
	sample(float64(repairs.Failed), "failed")
	sample(float64(repairs.Stopped), "stopped")
	family("repair_halted", gauge, "Whether repair has halted, since the pods that it stopped have no network yet.")
	sample(oneIf(r.RepairHalted))
	family("safe_to_enforce", gauge, "Whether enforcing would have been safe, by the log of the last 60 days.", "answer")
	for _, answer := range []string{"yes", "no", "unknown"} {
		sample(oneIf(r.SafeToEnforce == answer), answer)
	}
	family("boot_pods", gauge, "Pods of the present boot, by what the gate did for them. "+
		"The figure for saved is an estimate, which can be too high or too low.", "outcome")
	sample(float64(r.ThisBoot.Held), "held")
	sample(float64(r.ThisBoot.WouldHaveHeld), "would_have_held")
	sample(float64(r.ThisBoot.Saved), "saved")
	sample(float64(r.ThisBoot.CutOff), "cut_off")
	family("boot_held_seconds", gauge, "How long the pods of the present boot were held, in all.")
	sample(float64(r.ThisBoot.TotalHeldMs) / 1000)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// CheckMetricsFile returns an error for a place in which the file cannot be.
func CheckMetricsFile(path string, r containerd.Runtime) error {
	if files.SamePath(filepath.Dir(path), r.Conf) {
		return errors.New("the metrics file must be outside the CNI config folder, where each write makes containerd reload")
	}
	return nil
}
