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

// Report is the result of doctor, and the shape of its JSON output.
type Report struct {
	Program    string    `json:"program"`
	Version    string    `json:"version"`
	Node       string    `json:"node"`
	At         time.Time `json:"time"`
	OK         bool      `json:"ok"`
	Ready      bool      `json:"ready"`
	ConfDir    string    `json:"confDir"`
	BinDir     string    `json:"binDir"`
	Installed  Installed `json:"installed"`
	Findings   []Finding `json:"findings"`
	CutOff     []Pod     `json:"cutOff"`
	Waits      Waits     `json:"waits"`
	Boots      []Boot    `json:"boots,omitzero"`
	Episodes   []Episode `json:"episodes,omitzero"`
	Timeline   []Moment  `json:"timeline,omitzero"`
	Enforcing  Enforcing `json:"enforcing,omitzero"`
	NotChecked []string  `json:"notChecked"`

	// Verdict is that of the readiness checks, with the likely cause for its remedy.
	Verdict  hnsready.Verdict `json:"-"`
	Working  []Pod            `json:"-"` // those that have their endpoint
	ThisBoot Boot             `json:"-"`
	// SafeToEnforce is the answer of [Enforcing] for the last 60 days, in which most nodes have rebooted.
	SafeToEnforce string `json:"-"`
	// PodsKnown is whether CutOff is known, from this look or an earlier one.
	PodsKnown bool `json:"-"`
	// MayRepair is whether the node is ready, and nothing that is skipped leaves that or CutOff in doubt.
	MayRepair bool `json:"-"`
	// RepairHalted is whether repair has stopped pods that it has not helped, and now waits.
	RepairHalted bool `json:"-"`

	doubt string // why the gate may have gained more than Boots show
}

// Installed is what the runtime would run.
type Installed struct {
	Version string `json:"version"` // empty if there is no wrapper, or it does not say
	Mode    string `json:"mode"`
}

// Status is how a finding came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warns   Status = "warn"
	Fails   Status = "fail"
	Unknown Status = "unknown"
)

// The reasons that only doctor gives.
const (
	Slow    hnsready.Reason = "slow"
	Risky   hnsready.Reason = "risky"   // it works, but can go wrong
	Skipped hnsready.Reason = "skipped" // it depends on a check that is
)

// Readiness is the group of the checks that an ADD waits for.
const Readiness = "readiness"

// Finding is one row of the report. The texts are for people, and their wording may change.
type Finding struct {
	Group    string          `json:"group"`
	Check    hnsready.Check  `json:"check"`
	Status   Status          `json:"status"`
	Reason   hnsready.Reason `json:"reason,omitempty"`
	Seen     string          `json:"seen"`
	Expected string          `json:"expected"`
	Remedy   string          `json:"remedy"`

	QuotedError string `json:"-"` // the kinds of the errors that Remedy quotes from a daemon's log
	unquoted    string // the finding as one line, if its own texts quote a log
}

func (f Finding) fails() bool { return f.Status == Fails }

// Options say what to judge beside the node.
type Options struct {
	Members  []survey.Member // the cluster's Nodes, or nil
	NodeName string          // if it is not the node's own
	Since    time.Duration   // how far back to look in the log; 0 is all of it, with no episodes
}

type input struct {
	survey.Node
	Options
	profile   profile.Profile
	network   hnsready.Network
	owners    map[netip.Addr]string // the adapter of each address of this host
	isReady   bool                  // or not known to be otherwise
	skippable []string
}

// Judge returns the report on a node.
func Judge(n survey.Node, o Options) Report {
	o.NodeName = cmp.Or(o.NodeName, n.Name)
	look := gate.Judge(n.Gate)
	decision := gate.Decide(look, gate.Progress{})
	isReady := !decision.Fault().Failed() && n.Installation.Entry.Path != ""
	e := input{n, o, profile.Named(n.Program), n.Gate.PodNetwork(), owners(n.Gate.Network.Adapters.Value), isReady,
		skippable()}
	r := Report{
		Program: n.Program, Version: n.Version, Node: o.NodeName, At: n.Now.UTC(),
		ConfDir: n.Runtime.Conf, BinDir: n.Runtime.Bin,
		Installed:  Installed{n.Installation.Wrapper.Version, n.Installation.Entry.Mode},
		NotChecked: []string{"traffic"},
	}
	r.Verdict = decision.Fault()
	r.Verdict.Remedy = look.Remedy(r.Verdict)
	if mistake := n.Installation.Entry.Chain; mistake.Seen != "" && r.Verdict.Failed() {
		r.Verdict.Remedy = "correct the CNI config first, as it decides what is checked: " + mistake.Remedy
	}
	for _, v := range look.Verdicts {
		if waived := decision.Waived.Of(v.Check); waived.Check != "" {
			v = waived
		}
		r.add(Readiness, e.readiness(v, r.Verdict))
	}
	for _, row := range table {
		if row.name != Skip && n.Gate.Needs.Skips(row.name) {
			continue
		}
		r.add(row.group, gate.Named(row.judge(e), row.name, row.expected))
	}
	e.explain(&r)
	if n.Installation.Entry.Path == "" {
		r.Verdict = confdir.NoConfig(e.profile, n.Runtime.Conf)
	}
	if o.Members == nil {
		r.NotChecked = append(r.NotChecked, "cluster")
	}
	r.Ready, r.OK = r.Verdict.Ready(), !slices.ContainsFunc(r.Findings, Finding.fails)
	r.CutOff, _ = e.cutOff()
	r.Working = e.working()
	r.MayRepair = r.Ready && e.whyNoRepair() == ""
	r.PodsKnown = e.podsAreKnown() || len(r.CutOff) > 0
	r.RepairHalted = r.Failed(Repair) && n.Repairs.Obstacle == ""
	r.sumUpLog(n, o.Since)
	return r
}

// readiness adds to one of ADD's verdicts what only doctor says.
func (e input) readiness(v, decisive hnsready.Verdict) hnsready.Verdict {
	const slowQuery = 300 * time.Millisecond // ten times what a quiet HNS takes, with room for loading its DLL
	switch {
	case v.Check == hnsready.CheckHNS && v.Ready() && e.Gate.Slowest() > slowQuery:
		v.Reason, v.Seen = Slow, fmt.Sprintf("HNS answers, but a query took %s", text.Round(e.Gate.Slowest()))
		v.Remedy = "pods start slowly while it is this busy; if that lasts, count its endpoints and load balancers"
	case v.Check == decisive.Check && !v.Ready():
		return decisive
	}
	return v
}

// add leaves out a zero verdict, whose check does not apply. Unlike in ADD, a query that timed out fails.
func (r *Report) add(group string, v hnsready.Verdict) {
	f := Finding{
		Group: group, Check: v.Check, Status: OK, Reason: v.Reason, Seen: v.Seen, Expected: v.Expected, Remedy: v.Remedy,
	}
	switch {
	case v.State == hnsready.Unknown && v.Reason == "":
		return
	case gate.Warns(v):
		f.Status = Warns
	case v.Failed(), v.Silent():
		f.Status = Fails
	case v.State == hnsready.Unknown:
		f.Status = Unknown
	}
	r.Findings = append(r.Findings, f)
}

// Failed reports whether this finding fails.
func (r Report) Failed(check hnsready.Check) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.fails() })
}
