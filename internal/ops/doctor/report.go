package doctor

import (
	"slices"
	"time"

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

	// The watcher uses the fields below. They are not in the JSON.

	// Verdict is the one that says whether the node is ready. Its remedy starts from the likely cause.
	Verdict hnsready.Verdict `json:"-"`
	// Working has the pods that have their endpoint.
	Working  []Pod `json:"-"`
	ThisBoot Boot  `json:"-"`
	// SafeToEnforce is the answer of [Enforcing] for the last 60 days, in which most nodes have rebooted.
	SafeToEnforce string `json:"-"`
	// PodsKnown is true if CutOff can be relied on, from this look or an earlier one.
	PodsKnown bool `json:"-"`
	// MayRepair is true if the node is ready, and no skipped check leaves that or CutOff in doubt.
	MayRepair bool `json:"-"`
	// RepairHalted is true if repair has stopped pods that it has not helped, and now waits.
	RepairHalted bool `json:"-"`

	// doubt says why the gate may have gained more than Boots show.
	doubt string
}

// Installed is what the runtime would run.
type Installed struct {
	// Version is empty if there is no wrapper, or if it does not say.
	Version string `json:"version"`
	Mode    string `json:"mode"`
}

// Status is how a finding came out.
type Status string

// A finding is ok, warns, fails or is unknown.
const (
	OK      Status = "ok"
	Warns   Status = "warn"
	Fails   Status = "fail"
	Unknown Status = "unknown"
)

// Only doctor gives these reasons.
const (
	// Slow is for a query that was answered, but took long.
	Slow hnsready.Reason = "slow"
	// Risky is for something that works, but can go wrong.
	Risky hnsready.Reason = "risky"
	// Skipped is for something that depends on a check that is skipped.
	Skipped hnsready.Reason = "skipped"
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

	// QuotedError has the kinds of the errors that Remedy quotes from a daemon's log.
	QuotedError string `json:"-"`
	// unquoted is the finding as one line that quotes no log. It is empty if the texts above quote none.
	unquoted string
}

func (f Finding) fails() bool { return f.Status == Fails }

// Failed reports whether this finding fails.
func (r Report) Failed(check hnsready.Check) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == check && f.fails() })
}
