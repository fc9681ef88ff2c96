// Package doctor judges a node that has been read. It reads nothing itself, has no
// clock, and gives the same report on every system.
package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Options say what to judge beside the node.
type Options struct {
	// Members are the cluster's Nodes, or nil.
	Members []survey.Member
	// NodeName is this host's name among them, if that is not the name that the survey has.
	NodeName string
	// Since is how far back to look in the log. With 0 the whole log counts, but no episodes are listed.
	Since time.Duration
}

// input is what each finding is judged from.
type input struct {
	survey.Node
	Options
	profile profile.Profile
	// network is the pods' network.
	network hnsready.Network
	// owners has the adapter of each address of this host.
	owners map[netip.Addr]string
	// isReady is true if the node has a config, and no readiness check is known to fail.
	isReady   bool
	skippable []string
}

// Judge returns the report on a node.
func Judge(n survey.Node, o Options) Report {
	o.NodeName = cmp.Or(o.NodeName, n.Name)
	look := gate.Judge(n.Gate)
	decision := gate.Decide(look, gate.Progress{})
	hasConfig := n.Installation.Entry.Path != ""
	e := input{
		Node:      n,
		Options:   o,
		profile:   profile.Named(n.Program),
		network:   n.Gate.PodNetwork(),
		owners:    owners(n.Gate.Network.Adapters.Value),
		isReady:   hasConfig && !decision.Fault().Failed(),
		skippable: skippable(),
	}
	r := Report{
		Program:    n.Program,
		Version:    n.Version,
		Node:       o.NodeName,
		At:         n.Now.UTC(),
		ConfDir:    n.Runtime.Conf,
		BinDir:     n.Runtime.Bin,
		Installed:  Installed{Version: n.Installation.Wrapper.Version, Mode: n.Installation.Entry.Mode},
		NotChecked: []string{"traffic"},
		Verdict:    e.nodeVerdict(look, decision),
	}
	if o.Members == nil {
		r.NotChecked = append(r.NotChecked, "cluster")
	}

	e.addReadiness(&r, look, decision)
	e.addTable(&r)
	e.explain(&r)

	if !hasConfig {
		r.Verdict = confdir.NoConfig(e.profile, n.Runtime.Conf)
	}
	r.Ready = r.Verdict.Ready()
	r.OK = !slices.ContainsFunc(r.Findings, Finding.fails)
	e.sumUpPods(&r)
	r.sumUpLog(n, o.Since)
	return r
}

// nodeVerdict returns the verdict that says whether the node is ready, with the most useful remedy.
func (e input) nodeVerdict(look gate.Look, decision gate.Decision) hnsready.Verdict {
	v := decision.Fault()
	v.Remedy = look.Remedy(v)
	if mistake := e.Installation.Entry.Chain; mistake.Seen != "" && v.Failed() {
		v.Remedy = "correct the CNI config first, as it decides what is checked: " + mistake.Remedy
	}
	return v
}

// addReadiness adds a finding for each of ADD's checks.
func (e input) addReadiness(r *Report, look gate.Look, decision gate.Decision) {
	for _, v := range look.Verdicts {
		if waived := decision.Waived.Of(v.Check); waived.Check != "" {
			v = waived
		}
		switch {
		case v.Check == hnsready.CheckHNS && v.Ready():
			v = e.warnIfSlow(v)
		case v.Check == r.Verdict.Check && !v.Ready():
			// The node's verdict has the better remedy.
			v = r.Verdict
		}
		r.add(Readiness, v)
	}
}

// slowQuery is ten times what a quiet HNS takes, with room for loading its DLL.
const slowQuery = 300 * time.Millisecond

// warnIfSlow turns HNS's pass into a warning if a query took long.
func (e input) warnIfSlow(v hnsready.Verdict) hnsready.Verdict {
	slowest := e.Gate.Slowest()
	if slowest > slowQuery {
		v.Reason = Slow
		v.Seen = fmt.Sprintf("HNS answers, but a query took %s", text.Round(slowest))
		v.Remedy = "pods start slowly while it is this busy; if that lasts, count its endpoints and load balancers"
	}
	return v
}

// addTable adds the findings that only doctor has.
func (e input) addTable(r *Report) {
	for _, row := range table {
		if row.name != Skip && e.Gate.Needs.Skips(row.name) {
			continue
		}
		r.add(row.group, gate.Named(row.judge(e), row.name, row.expected))
	}
}

// sumUpPods sets what repair and the metrics need to know of the pods.
func (e input) sumUpPods(r *Report) {
	r.CutOff, _ = e.cutOff()
	r.Working = e.working()
	r.PodsKnown = e.podsAreKnown() || len(r.CutOff) > 0
	r.MayRepair = r.Ready && e.whyNoRepair() == ""
	r.RepairHalted = r.Failed(Repair) && e.Repairs.Obstacle == ""
}

// add adds a verdict as a finding. It leaves out a zero verdict, whose check does not apply.
func (r *Report) add(group string, v hnsready.Verdict) {
	if v.State == hnsready.Unknown && v.Reason == "" {
		return
	}
	r.Findings = append(r.Findings, Finding{
		Group:    group,
		Check:    v.Check,
		Status:   statusOfVerdict(v),
		Reason:   v.Reason,
		Seen:     v.Seen,
		Expected: v.Expected,
		Remedy:   v.Remedy,
	})
}

func statusOfVerdict(v hnsready.Verdict) Status {
	switch {
	case gate.Warns(v):
		return Warns
	case v.Failed():
		return Fails
	case v.Silent():
		// Unlike ADD, doctor takes a query that timed out for a failure.
		return Fails
	case v.State == hnsready.Unknown:
		return Unknown
	}
	return OK
}
