// Package doctor examines a node: the checks that ADD runs, the installation,
// the waits in the log and the node's record in Kubernetes. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// Report is the result of doctor, and the shape of its JSON output.
type Report struct {
	Program  string    `json:"program"`
	Version  string    `json:"version"`
	OK       bool      `json:"ok"`
	Ready    bool      `json:"ready"`
	ConfDir  string    `json:"confDir"`
	BinDir   string    `json:"binDir"`
	Findings []Finding `json:"findings"`
	Waits    Waits     `json:"waits"`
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
	Dirs     netconf.Dirs
	Nodes    io.Reader // what kubectl get nodes -o json printed, or nil
	NodeName string
}

// Run examines the node. It fails only if Nodes cannot be read.
func (d Doctor) Run(ctx context.Context) (Report, error) {
	found := check.Find(d.Machine, d.Profile, d.Dirs)
	look := found.Look(ctx, check.Limits{Deadline: time.Now().Add(check.LookLimit), PastFailures: true})

	r := Report{Program: d.Profile.Name, Version: d.Version, ConfDir: d.Dirs.Conf, BinDir: d.Dirs.Bin}
	r.Ready = found.File.Path != "" && look.Ready()
	r.add("readiness", look.Results)
	r.add("installation", d.installation(found, look))
	r.Waits = sumUpWaits(found.LogFile())
	if d.Nodes != nil {
		results, err := d.cluster(ctx, look)
		if err != nil {
			return Report{}, err
		}
		r.add("cluster", results)
	}
	r.OK = !slices.ContainsFunc(r.Findings, Finding.Failed)
	return r, nil
}

func (r *Report) add(group string, results []check.Result) {
	for _, result := range results {
		if result.Silent() { // for as long as doctor waits, that is itself a fault
			result.Status = check.Fails
		}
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
