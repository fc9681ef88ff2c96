// Package doctor examines a node: the checks that ADD runs, the installation,
// the waits in the log and the node's record in Kubernetes. It changes nothing.
package doctor

import (
	"context"
	"io"
	"slices"

	"github.com/hnsgate/hnsgate/internal/cnidir"
	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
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
	Group    string `json:"group"`
	Check    string `json:"check"`
	Status   Status `json:"status"`
	Seen     string `json:"seen"`
	Expected string `json:"expected"`
	Remedy   string `json:"remedy"`
}

// Status is the result of a finding.
type Status string

// Only Fail makes a report not OK.
const (
	OK      Status = "ok"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
)

const (
	groupReadiness    = "readiness"
	groupInstallation = "installation"
	groupCluster      = "cluster"
)

// Exam says what to examine.
type Exam struct {
	Wrapper  config.Wrapper
	Version  string
	Dirs     cnidir.Dirs
	Host     gate.Host
	Nodes    io.Reader // what kubectl get nodes -o json printed, or nil
	NodeName string
}

// Run examines the node. It fails only if Nodes cannot be read.
func (e Exam) Run(ctx context.Context) (Report, error) {
	entry := cnidir.Find(e.Wrapper, e.Dirs.Conf)
	g := gate.Gate{Host: e.Host, Config: entry.Config, BinDirs: []string{e.Dirs.Bin}, ReadOnly: true}
	look := g.Survey(ctx)

	r := Report{Program: e.Wrapper.Name, Version: e.Version, ConfDir: e.Dirs.Conf, BinDir: e.Dirs.Bin}
	r.Ready = entry.Path != "" && look.Verdict().Ready()
	r.Findings = append(readiness(look), e.installation(entry, look)...)
	r.Waits = sumUpWaits(entry.LogFile)
	if e.Nodes != nil {
		findings, err := e.cluster(ctx, look.Env)
		if err != nil {
			return Report{}, err
		}
		r.Findings = append(r.Findings, findings...)
	}
	r.OK = !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status == Fail })
	return r, nil
}

func readiness(look gate.Report) (findings []Finding) {
	statuses := map[hnsready.State]Status{hnsready.Holds: OK, hnsready.Fails: Fail, hnsready.Unknown: Unknown}
	for _, v := range look.Verdicts {
		f := Finding{groupReadiness, string(v.Check), statuses[v.State], v.Seen, v.Expected, v.Remedy}
		switch {
		case v.Check == hnsready.CheckBoot && look.Warning != "":
			f = f.warn(look.Warning, "see why Calico's start-up has not run")
		case v.Check == config.CheckSubnetFile && look.Env.Quirk != "":
			f = f.warn(v.Seen+": "+look.Env.Quirk, "the wrapper hands flannel a clean copy; restart flanneld to have the file written anew")
		}
		findings = append(findings, f)
	}
	return findings
}

func (f Finding) ok(seen string) Finding {
	f.Status, f.Seen = OK, seen
	return f
}

func (f Finding) warn(seen, remedy string) Finding {
	f.Status, f.Seen, f.Remedy = Warn, seen, remedy
	return f
}

func (f Finding) fail(seen, remedy string) Finding {
	f.Status, f.Seen, f.Remedy = Fail, seen, remedy
	return f
}
