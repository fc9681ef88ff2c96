package doctor

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/files"
	"github.com/hnsgate/hnsgate/internal/pods"
	"github.com/hnsgate/hnsgate/internal/text"
)

const (
	// maxPodsNamed is more than a node runs.
	maxPodsNamed = 250
	// recently is how far back failures of the real plugin count, without --since.
	recently = time.Hour
)

// pods also lists those that are cut off in the report.
func (d Doctor) pods(ctx context.Context, found check.Found, look *check.Look, r *Report) []check.Result {
	cutOff := func(r check.Result) check.Result { return named("cut-off", "every running pod has its endpoint", r) }
	if hns := look.Result(check.HNSAnswers); hns.Status != "" && !hns.Passes() {
		return []check.Result{cutOff(check.NotRun())}
	}
	limited, cancel := context.WithTimeout(ctx, 2*patience) // for two queries
	defer cancel()
	census, err := pods.Count(limited, d.Machine)
	if err != nil {
		return []check.Result{cutOff(cannotTell("the pods or their endpoints cannot be read: " + files.Describe(err)))}
	}
	lost, sure := pods.Settle(ctx, d.Machine, census.CutOff, d.pluginNames(found.File, look))

	results := []check.Result{cutOff(check.Hold(fmt.Sprintf("none of %d", census.Attached)))}
	switch {
	case !sure:
		results[0] = cutOff(check.Warn(check.Missing, "a CNI plugin is still running, so these may only be in the middle of their deletion: "+listPods(lost), "run doctor again"))
	case len(lost) > 0:
		r.CutOff = lost
		results[0] = cutOff(check.Fail(check.Missing, fmt.Sprintf("%d of %d: %s", len(lost), census.Attached, listPods(lost)),
			"once the node is ready, delete each such pod, or let install --watch --repair restart them"))
	}
	if len(census.Shadowed) > 0 {
		results = append(results, named("stale-endpoint", "no remote endpoint has a local pod's address", check.Warn(check.Mismatch, listPods(census.Shadowed),
			"it is left from a pod of another node, and can draw this pod's traffic: restart kube-proxy, or remove it with Remove-HnsEndpoint")))
	}
	return results
}

func listPods(list []pods.Pod) string {
	names := make([]string, len(list))
	for i, p := range list {
		names[i] = p.String()
	}
	return text.ListSome(names, maxPodsNamed, "; ")
}

func pluginFailures(events []eventlog.Event, since time.Duration) check.Result {
	since = cmp.Or(since, recently)
	var last eventlog.Event
	count := 0
	for _, e := range events {
		if e.Reason == eventlog.PluginFailed && time.Since(e.Time) < since {
			last, count = e, count+1
		}
	}
	if count == 0 {
		return check.Result{}
	}
	return named("plugin-errors", "the real plugin succeeds", check.Warn(eventlog.PluginFailed,
		fmt.Sprintf("%d in the last %s, the last at %s in %s of %s: %s", count, since, last.Time.Format(time.DateTime), last.Verb, cmp.Or(last.Pod, last.Container, "the node"), last.Seen),
		"the cause is in the real plugin's own message"))
}
