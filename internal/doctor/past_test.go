package doctor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

var midnight = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)

// night is a log being written, on a node that started at midnight.
type night struct{ survey.Node }

func (n *night) add(seconds int, e eventlog.Event) *night {
	if n.Log.Events == nil { // it was installed the day before
		yesterday := midnight.Add(-24 * time.Hour)
		n.Log.Events = []eventlog.Event{{Time: yesterday, Caller: eventlog.Caller{Verb: "install", Boot: yesterday}}}
	}
	e.Time, e.Boot = midnight.Add(time.Duration(seconds)*time.Second), midnight
	n.Log.Events = append(n.Log.Events, e)
	return n
}

func (n *night) state(seconds int, status Status, check hnsready.Check) *night {
	return n.add(seconds, eventlog.Event{Caller: eventlog.Caller{Verb: eventlog.Watch}, Group: eventlog.NodeState, Status: string(status), Check: check})
}

func (n *night) pod(seconds int, msg, pod string, check hnsready.Check) *night {
	return n.add(seconds, eventlog.Event{Msg: msg, Caller: eventlog.Caller{Verb: "ADD", Pod: pod, Container: pod}, Check: check})
}

func (n *night) fails(seconds int, pod string) *night {
	return n.add(seconds, eventlog.Event{
		Msg: eventlog.Failed, Caller: eventlog.Caller{Verb: "ADD", Pod: pod, Container: pod}, Reason: eventlog.PluginFailed,
		Seen: "error getting ClusterInformation: connection is unauthorized: Unauthorized",
	})
}

func (n *night) at(uptime time.Duration) survey.Node {
	n.Now, n.Clock = midnight.Add(uptime), volatile.Clock{BootedThen: midnight, BootedNow: midnight, Uptime: uptime}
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
			"[not ready for at least 1s (no watcher saw it begin and end), failing network, interface; would have held a, b " +
				"not ready for at least 0s (no watcher saw it begin and end), failing hns; would have held c]", "unknown [network interface hns]",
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
			"[not ready for 21s, failing network; held a, b]", "yes []",
		},
		{"a silence", new(night).state(10, Unknown, "hns").state(20, OK, ""), "[readiness unknown for 10s, with no answer from hns]", "yes []"},
		{"no boot was seen", new(night).state(3600, OK, ""), "[]", "unknown []"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := Report{At: midnight.Add(8 * time.Hour), Ready: true}
			r.sumUpLog(tc.log.at(8*time.Hour), 24*time.Hour)
			safe := fmt.Sprint(r.Enforcing.Safe, " ", r.Enforcing.FailedWhilePodsWorked)
			if fmt.Sprint(r.Episodes) != tc.episodes || safe != tc.safe || r.Timeline[0].Kind != "boot" {
				t.Errorf("%s: %s in %s", tc.name, safe, r.Episodes)
			}
		})
	}
}

func TestEnforcingIsNotCalledSafeOnANodeThatIsNotReady(t *testing.T) {
	if v := enforcing(new(night).state(10, OK, "").at(time.Hour), nil, midnight.Add(-time.Hour), false); v.Safe != "unknown" {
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
		{"one pod", new(night).fails(10, "a").fails(20, "a").fails(30, "a").at(time.Minute), hnsready.Passes},
		{"two", new(night).fails(10, "a").fails(20, "b").at(time.Minute), hnsready.Passes},
		{"a success since", failing().pod(40, eventlog.Succeeded, "c", "").at(time.Minute), hnsready.Passes},
		{"a pod attached between", withNewerPod.at(time.Minute), hnsready.Passes},
		{"three minutes without one", failing().at(4 * time.Minute), hnsready.Passes},
		{"an hour without an ADD", failing().at(61 * time.Minute), hnsready.Unknown},
	} {
		t.Run(tc.name, func(t *testing.T) {
			v := pluginErrors(input{Node: tc.node})
			if v.State != tc.want || v.State != hnsready.Unknown && !strings.Contains(v.Remedy, "token has expired") {
				t.Errorf("%s: got %+v", tc.name, v)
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
			v := enforcing(n.at(time.Minute), nil, midnight.Add(-time.Hour), true)
			if v.Boots != tc.wantBoots || (v.Safe == "yes") != (tc.wantBoots > 0) {
				t.Error(v)
			}
		})
	}
}

func TestTheMedianCountsFoldedLines(t *testing.T) {
	var w = Waits{Outcomes: map[string]int{}, Checks: map[string]int{}}
	w.sumUp([]eventlog.Event{{WaitedMs: 100}, {WaitedMs: 20_000, Repeats: 9}, {WaitedMs: 100}})
	if w.MedianMs != 20_000 || w.Count != 12 {
		t.Errorf("got %+v", w)
	}
}

func TestFailuresOfAnEarlierBootNeedNoRemedy(t *testing.T) {
	node := new(night).fails(10, "a").at(20 * time.Minute)
	node.Clock.BootedThen, node.Clock.BootedNow = midnight.Add(10*time.Minute), midnight.Add(10*time.Minute)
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
	if len(r.Timeline) != 3 || strings.Contains(text, "a remedy") || strings.Count(text, "(20 times") != 2 {
		t.Error(text)
	}
}
