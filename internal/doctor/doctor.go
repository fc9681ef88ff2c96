// Package doctor examines a node: the checks that ADD runs, the installation, the
// pods, the log and the node's record in Kubernetes. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/containerd"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/pods"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/text"
)

const (
	// patience is for each query to HNS. A busy one takes seconds.
	patience = 8 * time.Second
	// slowQuery is ten times what a quiet HNS takes at most, and leaves room for loading its DLL.
	slowQuery = 300 * time.Millisecond
)

// Report is the result of doctor, and the shape of its JSON output.
type Report struct {
	Program    string     `json:"program"`
	Version    string     `json:"version"`
	OK         bool       `json:"ok"`
	Ready      bool       `json:"ready"`
	ConfDir    string     `json:"confDir"`
	BinDir     string     `json:"binDir"`
	Installed  Installed  `json:"installed"`
	Findings   []Finding  `json:"findings"`
	CutOff     []pods.Pod `json:"cutOff"`
	Waits      Waits      `json:"waits"`
	Episodes   []Episode  `json:"episodes,omitzero"`
	NotChecked []string   `json:"notChecked"`
}

// Installed is what the runtime would run.
type Installed struct {
	Version string `json:"version"` // empty if there is no wrapper, or it does not say
	Mode    string `json:"mode"`
}

// Finding is one row of the report.
type Finding struct {
	Group string `json:"group"`
	check.Result
}

// Doctor says what to examine.
type Doctor struct {
	Machine  host.Machine
	Profile  profile.Profile
	Version  string
	Runtime  containerd.Runtime
	Nodes    io.Reader // what kubectl get nodes -o json printed, or nil
	NodeName string
	HostIP   netip.Addr    // kubelet's address for this node, if it is known
	Since    time.Duration // how far back to look in the log; 0 is all of it, with no episodes
}

// Run examines the node. It fails only if Nodes cannot be read.
func (d Doctor) Run(ctx context.Context) (Report, error) {
	var nodes []node
	if d.Nodes != nil {
		var err error
		if nodes, err = readNodes(d.Nodes); err != nil {
			return Report{}, err
		}
	}
	found := check.Find(d.Machine, d.Profile, d.Runtime.Dirs)
	look := found.Look(ctx, check.Patiently(patience))
	if look.PluginPath != "" && look.Result(check.Plugin).Passes() {
		if err := d.Machine.CanStart(ctx, look.PluginPath); err != nil {
			look = look.NotStarted(err)
		}
	}

	r := Report{Program: d.Profile.Name, Version: d.Version, ConfDir: d.Runtime.Conf, BinDir: d.Runtime.Bin, CutOff: []pods.Pod{}, NotChecked: []string{"traffic"}}
	r.Ready = found.File.Path != "" && look.Ready()
	r.Installed = Installed{Version: d.installedVersion(ctx, found), Mode: found.Mode()}
	r.add("readiness", readiness(look))
	r.add("node", d.node(ctx, look))
	r.add("installation", d.installation(ctx, found, look, r.Installed))
	events := r.readLog(found.LogFile(), d.Since)
	r.add("pods", append(d.pods(ctx, found, look, &r), pluginFailures(events, d.Since)))
	if d.Nodes != nil {
		r.add("cluster", d.cluster(ctx, nodes, look))
	} else {
		r.NotChecked = append(r.NotChecked, "cluster")
	}
	r.OK = !slices.ContainsFunc(r.Findings, Finding.Failed)
	return r, nil
}

// readiness is the look's results. Having waited so long, doctor takes silence for a fault.
func readiness(look *check.Look) []check.Result {
	results := slices.Clone(look.Results)
	for i, r := range results {
		switch {
		case r.Silent():
			results[i].Status = check.Fails
		case r.Check == check.HNSAnswers && r.Passes() && look.Slowest > slowQuery:
			results[i] = named(r.Check, r.Expected, check.Warn(check.Slow, fmt.Sprintf("HNS answers, but a query took %s", text.Round(look.Slowest)),
				"pods start slowly while it is this busy; if that lasts, count its endpoints and load balancers"))
		case r.Check == look.Verdict().Check && look.Agent().Status == check.Warns:
			results[i].Remedy = look.Cause()
		}
	}
	return results
}

// add leaves out results that are zero: their check does not apply.
func (r *Report) add(group string, results []check.Result) {
	for _, result := range results {
		if result.Status != "" {
			r.Findings = append(r.Findings, Finding{group, result})
		}
	}
}

// named completes the result of one of doctor's own checks.
func named(name, expected string, r check.Result) check.Result {
	r.Check, r.Expected = name, cmp.Or(r.Expected, expected)
	return r
}

// cannotTell is the result of one of doctor's own checks whose input could not be read.
func cannotTell(seen string) check.Result {
	return check.Result{Status: check.CannotTell, Reason: check.Unreadable, Seen: seen}
}
