package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

var midnight = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

// night is a log being written, on a node that started at midnight.
type night struct{ survey.Node }

// add appends a line that was written so long after midnight.
func (n *night) add(seconds int, e eventlog.Event) *night {
	if n.Log.Events == nil { // it was installed the day before
		yesterday := midnight.Add(-24 * time.Hour)
		n.Log.Events = []eventlog.Event{{Time: yesterday, Caller: eventlog.Caller{Verb: "install", Boot: yesterday}}}
	}
	e.Time = midnight.Add(time.Duration(seconds) * time.Second)
	e.Boot = midnight
	n.Log.Events = append(n.Log.Events, e)
	return n
}

// state appends the service's line on the node's readiness.
func (n *night) state(seconds int, status Status, check hnsready.Check) *night {
	return n.add(seconds, eventlog.Event{Caller: eventlog.Caller{Verb: eventlog.Watch, Mode: "observe"}, ByService: true, Group: eventlog.NodeState, Status: string(status), Check: check})
}

// pod appends the line of an ADD, as an early release wrote it.
func (n *night) pod(seconds int, msg, pod string, check hnsready.Check) *night {
	return n.add(seconds, eventlog.Event{Msg: msg, Caller: eventlog.Caller{Verb: "ADD", Pod: pod, Container: pod}, Check: check})
}

// fails appends an ADD that the real plugin has failed.
func (n *night) fails(seconds int, pod string) *night {
	return n.add(seconds, eventlog.Event{
		Msg: eventlog.Failed, Caller: eventlog.Caller{Verb: "ADD", Pod: pod, Container: pod}, Reason: eventlog.PluginFailed,
		Seen: "error getting ClusterInformation: connection is unauthorized: Unauthorized",
	})
}

// at returns the node as it is so long after midnight.
func (n *night) at(uptime time.Duration) survey.Node {
	n.Now = midnight.Add(uptime)
	n.Clock = volatile.Clock{BootedThen: midnight, BootedNow: midnight, Uptime: uptime}
	return n.Node
}

func TestEpisodesAndWhetherEnforcingIsSafe(t *testing.T) {
	const through = eventlog.Delegated
	for _, tc := range []struct {
		name           string
		log            *night
		episodes, safe string
	}{
		{
			"two pods in an outage",
			new(night).state(10, Fails, "network").pod(40, through, "a", "network").state(41, Fails, "interface").
				pod(41, through, "b", "interface").fails(42, "a").state(75, OK, ""),
			"[not ready for 1m5s, failing network, interface; would have held a, b]", "yes [interface]",
		},
		{
			"the same with no watcher",
			new(night).pod(40, through, "a", "network").pod(41, through, "b", "interface").pod(3600, through, "c", "hns"),
			"[]", "unknown [network interface hns]",
		},
		{
			"a check that is wrong",
			new(night).state(10, Fails, "interface").pod(3000, through, "a", "interface").state(3610, OK, ""),
			"[not ready for 1h0m0s, failing interface; would have held a]", "no [interface]",
		},
		{
			"a real outage",
			new(night).state(10, Fails, "network").pod(3000, through, "a", "network").fails(3001, "a").state(3610, OK, ""),
			"[not ready for 1h0m0s, failing network; would have held a]", "yes []",
		},
		{
			"pods that see the end first",
			new(night).state(10, Fails, "network").pod(20, eventlog.Waiting, "a", "network").pod(30, eventlog.Ready, "a", "network").
				add(31, eventlog.Event{Msg: eventlog.Ready, Caller: eventlog.Caller{Pod: "b"}, Check: "network", WaitedMs: 5000}).state(33, OK, ""),
			"[not ready for 23s, failing network; held a, b]", "yes []",
		},
		{"a silence", new(night).state(10, Unknown, "hns").state(20, OK, ""), "[readiness unknown for 10s, with no answer from hns]", "yes []"},
		{
			"a watcher that came late, and no pod",
			new(night).state(60, Fails, "network").with(func(e *eventlog.Event) { e.ByService = false }).state(65, OK, ""),
			"[not ready for at least 5s (the watcher missed its start or its end), failing network]", "unknown []",
		},
		{
			"a long hold, which may have been needless",
			new(night).state(10, Fails, "boot").try(40, eventlog.TimedOut, "a", "boot", "old").state(610, OK, ""),
			"[not ready for 10m0s, failing boot; held a]", "unknown []",
		},
		{"no boot was seen", new(night).state(3600, OK, ""), "[]", "unknown []"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := Report{At: midnight.Add(8 * time.Hour), Ready: true}
			r.sumUpLog(tc.log.at(8*time.Hour), 24*time.Hour)
			safe := fmt.Sprint(r.Enforcing.Safe, " ", r.Enforcing.FailedWhilePodsWorked)
			if got := fmt.Sprint(r.Episodes); got != tc.episodes {
				t.Errorf("the episodes are %s, want %s", got, tc.episodes)
			}
			if safe != tc.safe {
				t.Errorf("the answer is %s, want %s", safe, tc.safe)
			}
			if r.SafeToEnforce != r.Enforcing.Safe {
				t.Errorf("the metric says %s, and the report %s", r.SafeToEnforce, r.Enforcing.Safe)
			}
			wants(t, "the first moment", r.Timeline[0].Kind, "^boot$")
			wants(t, "the report", r.Text(false), "^Would enforcing")
		})
	}
}

func TestEnforcingIsNotCalledSafeOnANodeThatIsNotReady(t *testing.T) {
	if v := pastOf(new(night).state(10, OK, "").at(time.Hour), false).Enforcing; v.Safe != "unknown" {
		t.Error(v)
	}
}

func TestWhenThePluginsFailuresFail(t *testing.T) {
	failing := func() *night { return new(night).fails(10, "a").fails(20, "b").fails(30, "a") }
	withNewerPod := failing()
	withNewerPod.Pods.List = []survey.Pod{{Record: containerd.Record{Written: midnight.Add(25 * time.Second)}}}
	for _, tc := range []struct {
		name string
		node survey.Node
		want hnsready.State
	}{
		{"three of two pods", failing().at(time.Minute), hnsready.Fails},
		{"one pod", new(night).fails(10, "a").fails(20, "a").fails(30, "a").at(time.Minute), hnsready.Fails},
		{"two", new(night).fails(10, "a").fails(20, "b").at(time.Minute), hnsready.Passes},
		{"a success since", failing().pod(40, eventlog.Succeeded, "c", "").at(time.Minute), hnsready.Passes},
		{"a pod attached between", withNewerPod.at(time.Minute), hnsready.Passes},
		{"three minutes without one", failing().at(4 * time.Minute), hnsready.Passes},
		{"an hour without an ADD", failing().at(61 * time.Minute), hnsready.Unknown},
	} {
		t.Run(tc.name, func(t *testing.T) {
			v := pluginErrors(input{Node: tc.node})
			if v.State != tc.want {
				t.Errorf("got %+v, want the state %v", v, tc.want)
			}
			if v.State != hnsready.Unknown {
				wants(t, "the remedy", v.Remedy, "token has expired")
			}
		})
	}
}

func TestABootCountsOnlyIfHnsgateWasInstalledBeforeIt(t *testing.T) {
	for _, tc := range []struct {
		name      string
		change    func(*night)
		wantBoots int
	}{
		{"it was", func(*night) {}, 1},
		{"it was installed in this boot", func(n *night) { n.Log.Events = n.Log.Events[1:] }, 0},
		{"it had been removed", func(n *night) { n.Log.Events[0].Verb = "uninstall" }, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			n := new(night).state(10, OK, "")
			tc.change(n)
			v := pastOf(n.at(time.Minute), true).Enforcing
			if v.Boots != tc.wantBoots {
				t.Errorf("it counts %d boots, want %d", v.Boots, tc.wantBoots)
			}
			if (v.Safe == "yes") != (tc.wantBoots > 0) {
				t.Errorf("the answer should be yes only after a boot that counts: %s", v)
			}
		})
	}
}

func pastOf(n survey.Node, isReady bool) Report {
	r := Report{At: n.Now, Ready: isReady}
	r.sumUpLog(n, 12*time.Hour)
	return r
}

// try is one ADD of 20 s that found this network, and ended so.
func (n *night) try(seconds int, msg, pod string, check hnsready.Check, network string) *night {
	caller := eventlog.Caller{Verb: "ADD", Pod: pod, Container: fmt.Sprint(pod, seconds), Mode: "enforce"}
	e := eventlog.Event{Msg: msg, Caller: caller, Check: check, Network: network, WaitedMs: 20_000}
	if msg == eventlog.Delegated {
		e.WaitedMs = 0
		e.Container = pod
		e.Mode = "observe"
	}
	return n.add(seconds, e)
}

// sees appends a line in which the watcher finds the node ready, with this network.
func (n *night) sees(seconds int, network string) *night {
	n.state(seconds, OK, "").Log.Events[len(n.Log.Events)-1].Network = network
	return n
}

func TestWhatTheGateSavedAndCost(t *testing.T) {
	const timedOut, ready, through = eventlog.TimedOut, eventlog.Ready, eventlog.Delegated
	tenMinutes := new(night)
	for i := range 27 {
		tenMinutes.try(20+22*i, timedOut, "a", "boot", "old")
	}
	tenMinutes.try(600, ready, "a", "boot", "old")
	brief := func(e *eventlog.Event) { e.WaitedMs = 3000 }
	twice := new(night).try(10, ready, "a", "boot", "old").with(brief).try(43, ready, "a", "boot", "old").with(brief)
	foldedTwice := new(night).try(10, timedOut, "a", "boot", "old").with(brief).try(43, timedOut, "a", "boot", "old").with(brief)
	foldedTwice.Log.Events = eventlog.Fold(foldedTwice.Log.Events)
	folded := &night{tenMinutes.Node}
	folded.Log.Events = eventlog.Fold(folded.Log.Events)
	for _, tc := range []struct {
		name string
		log  *night
		want Boot
	}{
		{"a leftover that nothing deletes", tenMinutes, Boot{Mode: "enforce", Held: 1, LongestHeldMs: 600_000, TotalHeldMs: 600_000}},
		{"the same, folded", folded, Boot{Mode: "enforce", Held: 1, LongestHeldMs: 600_000, TotalHeldMs: 600_000}},
		{
			"one pod would have joined a leftover, and one would only have failed",
			new(night).state(5, Fails, "boot").try(30, timedOut, "a", "boot", "old").try(35, timedOut, "b", "nodename", "old").
				try(52, ready, "a", "network", "new").try(55, ready, "b", "network", "new").state(56, OK, ""),
			Boot{Mode: "enforce", NotReadyMs: 51_000, Held: 2, LongestHeldMs: 42_000, TotalHeldMs: 82_000, Saved: 1},
		},
		{
			"a pod that was held, joined that network, and lost it later",
			new(night).try(30, timedOut, "a", "boot", "old").try(52, ready, "a", "boot", "old").sees(900, "new"),
			Boot{Mode: "enforce", Held: 1, LongestHeldMs: 42_000, TotalHeldMs: 42_000},
		},
		{
			"a pod that came just after the deletion, and relied on an older look",
			new(night).try(30, eventlog.Waiting, "a", "boot", "old").with(func(e *eventlog.Event) {
				e.WaitedMs = 0
				e.SeenAt = e.Time.Add(-time.Second)
			}).
				sees(31, "none").try(50, ready, "a", "network", "new"),
			Boot{Mode: "enforce", Held: 1, LongestHeldMs: 20_000, TotalHeldMs: 20_000},
		},
		{"a pod that was held twice", twice, Boot{Mode: "enforce", Held: 1, LongestHeldMs: 3000, TotalHeldMs: 6000}},
		{"two tries with a slow DEL between them, folded", foldedTwice, Boot{Mode: "enforce", Held: 1, LongestHeldMs: 36_000, TotalHeldMs: 36_000}},
		{
			"a line that is older than the one before it",
			new(night).try(10, through, "a", "boot", "old").try(20, through, "b", "endpoint", "new").
				sees(21, "none").with(func(e *eventlog.Event) { e.SeenAt = e.Time.Add(-5 * time.Second) }),
			Boot{Mode: "observe", WouldHaveHeld: 2, CutOff: 1, wouldHaveSaved: 1},
		},
		{
			"the same in a log that does not say when it was seen",
			new(night).try(10, through, "a", "boot", "old").try(20, through, "b", "endpoint", "new").sees(21, "none").sees(26, "new"),
			Boot{Mode: "observe", WouldHaveHeld: 2, CutOff: 1, wouldHaveSaved: 1},
		},
		{
			"observing",
			new(night).try(10, through, "a", "boot", "old").try(11, through, "b", "boot", "old").fails(12, "b").
				try(40, through, "c", "endpoint", "new").sees(50, "new"),
			Boot{Mode: "observe", WouldHaveHeld: 3, CutOff: 1, wouldHaveSaved: 1},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := pastOf(tc.log.at(time.Hour), true)
			tc.want.Start = midnight
			if !slices.Equal(r.Boots, []Boot{tc.want}) {
				t.Errorf("the boots are %+v, want only %+v", r.Boots, tc.want)
			}
			if r.ThisBoot != tc.want {
				t.Errorf("this boot is %+v, want %+v", r.ThisBoot, tc.want)
			}
			if r.Waits.LongestMs != tc.want.LongestHeldMs {
				t.Errorf("the longest wait is %d ms, want %d", r.Waits.LongestMs, tc.want.LongestHeldMs)
			}
			if gained := tc.want.Saved+tc.want.CutOff > 0; strings.Contains(r.Text(false), "gained nothing") == gained {
				t.Error(r.Text(false))
			}
		})
	}
}

func TestOnePodsOwnMistakeFailsNoProbe(t *testing.T) {
	n := new(night).fails(10, "ns/a").fails(20, "ns/a").fails(30, "ns/a")
	n.Log.Events[3].Seen = `pods "a" not found`
	if v := pluginErrors(input{Node: n.at(time.Minute)}); !gate.Warns(v) {
		t.Errorf("got %+v", v)
	}
}

func TestFailuresOfAnEarlierBootNeedNoRemedy(t *testing.T) {
	node := new(night).fails(10, "a").at(20 * time.Minute)
	node.Clock.BootedThen = midnight.Add(10 * time.Minute)
	node.Clock.BootedNow = node.Clock.BootedThen
	if v := pluginErrors(input{Node: node}); v != nothing {
		t.Errorf("got %+v", v)
	}
	if v := pluginErrors(input{Node: node, Options: Options{Since: time.Hour}}); !strings.Contains(v.Remedy, "in an earlier boot") {
		t.Errorf("with --since: %+v", v)
	}
}

func TestTheTimelineSaysEachThingOnceAndGivesNoRemedy(t *testing.T) {
	n := new(night)
	for i := range 20 {
		watch := eventlog.Caller{Verb: eventlog.Watch}
		n.add(10*i, eventlog.Event{Caller: watch, Group: "pods", Check: "leases", Seen: fmt.Sprintf("warn leases: %d are leaked; a remedy", i)})
		n.fails(10*i+1, fmt.Sprint("pod", i))
	}
	r := Report{At: midnight.Add(time.Hour)}
	r.sumUpLog(n.at(time.Hour), 2*time.Hour)
	text := fmt.Sprint(r.Timeline)
	if len(r.Timeline) != 3 {
		t.Errorf("want the boot, the finding and the failure in %s", text)
	}
	if strings.Contains(text, "a remedy") {
		t.Errorf("there is a remedy in %s", text)
	}
	if strings.Count(text, "(20 times") != 2 {
		t.Errorf("want a count for both the finding and the failure in %s", text)
	}
}

// with changes the latest line.
func (n *night) with(change func(*eventlog.Event)) *night {
	change(&n.Log.Events[len(n.Log.Events)-1])
	return n
}

func TestNoGainIsClaimedOnlyIfTheLogShowsIt(t *testing.T) {
	for want, log := range map[string]*night{
		"has gained nothing":      new(night).sees(10, "a"),
		"half built":              new(night).sees(10, "a").try(20, eventlog.Delegated, "a", "interface", "a"),
		"absent or unwatched":     new(night).sees(10, "a").with(func(e *eventlog.Event) { e.Mode = "off" }),
		"from an earlier release": new(night).pod(20, eventlog.Ready, "a", "boot"),
		"was deleted after pods":  new(night).try(30, eventlog.TimedOut, "a", "boot", "old").sees(40, "new"),
	} {
		t.Run(want, func(t *testing.T) {
			report := pastOf(log.at(time.Hour), true).Text(false)
			wants(t, "the report", strings.Join(strings.Fields(report), " "), want)
		})
	}
}

func TestAWaitRunsThroughSlowDELs(t *testing.T) {
	const timedOut, ready = eventlog.TimedOut, eventlog.Ready
	first := func() *night { return new(night).try(20, timedOut, "ns/a", "network", "") }
	withRecord := func(n *night, seconds int) *night {
		record := containerd.Record{Namespace: "ns", Name: "a", Written: midnight.Add(time.Duration(seconds) * time.Second)}
		n.Pods.List = []survey.Pod{{Record: record}}
		return n
	}
	for _, tc := range []struct {
		name    string
		log     *night
		seconds int64
	}{
		{"a DEL of 25 s", first().try(65, ready, "ns/a", "network", ""), 65},
		{"the node was ready during it", first().state(30, OK, "").try(65, ready, "ns/a", "network", ""), 65},
		{"a DEL of three minutes", first().try(220, ready, "ns/a", "network", ""), 220},
		{"the node was ready in so long a pause", first().state(30, OK, "").try(220, ready, "ns/a", "network", ""), 20},
		{"a pause of twenty minutes", first().try(1240, ready, "ns/a", "network", ""), 20},
		{"the node was never ready in it", new(night).state(1, Fails, "network").try(20, timedOut, "ns/a", "network", "").try(1240, ready, "ns/a", "network", ""), 1240},
		{"the next try found the node ready, and so logged nothing", withRecord(first(), 60), 60},
		{"the pod's sandbox is from much later", withRecord(first(), 2000), 20},
		{"the node became ready just before so late a start", withRecord(first().state(200, OK, ""), 205), 205},
		{"the watcher ended before the node was ready", withRecord(new(night).state(1, Fails, "network").try(20, timedOut, "ns/a", "network", ""), 2000), 20},
		{"the real plugin then failed the pod", withRecord(first().fails(35, "ns/a").fails(90, "ns/a"), 130), 35},
		{"the pod was held again after that", first().fails(35, "ns/a").try(70, ready, "ns/a", "network", ""), 70},
		{"the pod's sandbox is from before its wait", withRecord(first(), 1), 20},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := pastOf(tc.log.at(time.Hour), true)
			if got := r.ThisBoot.LongestHeldMs; got != tc.seconds*1000 {
				t.Errorf("the boot's longest hold is %d ms", got)
			}
			if got := r.Waits.LongestMs; got != tc.seconds*1000 {
				t.Errorf("the longest wait is %d ms", got)
			}
		})
	}
}

func TestSavedIsCalledAnEstimate(t *testing.T) {
	for name, b := range map[string]Boot{"enforcing": {Saved: 7}, "observing": {wouldHaveSaved: 7}} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(strings.Fields(bootsText([]Boot{b}, "")), " ")
			wants(t, "the table", got, `saved \(estimate\)`)
			wants(t, "the sum", got, `saved 7 pods[a-z ]*, by an estimate that can be too high or too low`)
		})
	}
}
