package watcher

import (
	"bytes"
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
	// waits is keyed by the label "outcome".
	waits          map[string]int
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
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		c := collector{out: out}
		c.collectNode(r)
		c.collectCalls(t)
		c.collectRepairs(r, repairs)
		c.collectBoot(r)
	}))
	// Even with an error, Gather returns the metrics that are valid, and those are written.
	families, gatherErr := registry.Gather()
	var content bytes.Buffer
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&content, family) // Writing to a buffer cannot fail.
	}
	writeErr := files.InFolder(filepath.Dir(path), func() error { return files.Replace(path, &content, 0o644) })
	if gatherErr != nil {
		return gatherErr
	}
	return writeErr
}

// collector hands samples to a registry.
type collector struct{ out chan<- prometheus.Metric }

// metric is one name, which can have a sample for each set of labels.
type metric struct {
	out  chan<- prometheus.Metric
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func (c collector) gauge(name, help string, labels ...string) metric {
	return metric{out: c.out, desc: prometheus.NewDesc("hnsgate_"+name, help, labels, nil), kind: prometheus.GaugeValue}
}

func (c collector) counter(name, help string, labels ...string) metric {
	return metric{out: c.out, desc: prometheus.NewDesc("hnsgate_"+name, help, labels, nil), kind: prometheus.CounterValue}
}

func (m metric) set(value float64, labelValues ...string) {
	m.out <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labelValues...)
}

func (c collector) collectNode(r doctor.Report) {
	info := c.gauge("info", "The version, and whether it is observing, enforcing or not installed.", "version", "mode")
	info.set(1, text.Printable(r.Version), r.Installed.Mode)

	c.gauge("ready", "Whether every readiness check passed in the last look.").set(oneIf(r.Ready))
	if !r.Ready {
		failing := c.gauge("failing_check", "The first check that did not pass.", "check", "reason")
		failing.set(1, string(r.Verdict.Check), string(r.Verdict.Reason))
	}

	finding := c.gauge("finding", "Each finding of doctor that is not ok.", "group", "check", "status")
	for _, f := range r.Findings {
		if f.Status != doctor.OK {
			finding.set(1, f.Group, string(f.Check), string(f.Status))
		}
	}

	c.gauge("last_look_timestamp_seconds", "When the last look ended.").set(float64(r.At.Unix()))
	if r.PodsKnown {
		c.gauge("pods_cut_off", "Running pods that have lost their endpoint.").set(float64(len(r.CutOff)))
	}
}

func (c collector) collectCalls(t *totals) {
	waits := c.counter("waits_total", "ADDs that did not find the node ready, by how they ended.", "outcome")
	for _, outcome := range []string{"ready", "timed_out", "gave_way", "delegated", "could_not_tell"} {
		waits.set(float64(t.waits[outcome]), outcome)
	}
	c.counter("waited_seconds_total", "The time that those ADDs waited.").set(t.waited.Seconds())
	c.counter("plugin_failures_total", "ADDs in which the real plugin failed.").set(float64(t.pluginFailures))
}

func (c collector) collectRepairs(r doctor.Report, counts repair.Counts) {
	repairs := c.counter("repairs_total", "Tries to stop the sandbox of a pod that was cut off.", "result")
	repairs.set(float64(counts.Failed), "failed")
	repairs.set(float64(counts.Stopped), "stopped")

	halted := c.gauge("repair_halted", "Whether repair has halted, since the pods that it stopped have no network yet.")
	halted.set(oneIf(r.RepairHalted))
}

func (c collector) collectBoot(r doctor.Report) {
	safe := c.gauge("safe_to_enforce", "Whether enforcing would have been safe, by the log of the last 60 days.", "answer")
	for _, answer := range []string{"yes", "no", "unknown"} {
		safe.set(oneIf(r.SafeToEnforce == answer), answer)
	}

	pods := c.gauge("boot_pods", "Pods of the present boot, by what the gate did for them. "+
		"The figure for saved is an estimate, which can be too high or too low.", "outcome")
	pods.set(float64(r.ThisBoot.Held), "held")
	pods.set(float64(r.ThisBoot.WouldHaveHeld), "would_have_held")
	pods.set(float64(r.ThisBoot.Saved), "saved")
	pods.set(float64(r.ThisBoot.CutOff), "cut_off")

	held := c.gauge("boot_held_seconds", "How long the pods of the present boot were held, in all.")
	held.set(float64(r.ThisBoot.TotalHeldMs) / 1000)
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
