// Package gate is what ADD waits for: the files, the boot, the network and the real plugin.
//
// A look reads the node into a [Reading], and [Judge] turns that into verdicts.
package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
	"github.com/hnsgate/hnsgate/pkg/subnetenv"
)

// The checks beside those of [hnsready]. Configs and scripts depend on their spelling.
const (
	Source     hnsready.Check = "source"
	Files      hnsready.Check = "files"
	SubnetFile hnsready.Check = "subnet-file"
	Nodename   hnsready.Check = "nodename"
	Plugin     hnsready.Check = "plugin"
	// Confirm comes after the real plugin, and so is not in a look.
	Confirm hnsready.Check = "confirm"
)

// The reasons beside those of [hnsready].
const (
	NotWritten   hnsready.Reason = "not-written" // the agent has not written its file, or not all of it
	LeftToPlugin hnsready.Reason = "handed-over" // it is missing, and the real plugin will make it
)

// Reading is what a look has read. It is a plain value, and a field that is zero was not needed.
type Reading struct {
	Needs  profile.Needs // after following the source
	HasHNS bool

	Source, Files, SubnetFile, Nodename, Plugin File `json:",omitzero"`

	WrappedPlugin  string `json:",omitzero"` // the type of entry that the source must have
	Env            subnetenv.Env
	LeaseIsOutside string        `json:",omitzero"` // the message, if it is outside the cluster's network
	EnvWritten     time.Time     `json:",omitzero"`
	StartFault     *answer.Fault `json:",omitzero"` // of the real plugin

	Network hnsready.Facts
	Boot    answer.Of[boot.Facts]
	// Pass and Processes are read only to explain a node that is not ready.
	Pass      boot.Pass
	Processes answer.Of[[]process.Process]
}

// File is a file that was looked for.
type File struct {
	Path  string
	Fault *answer.Fault `json:",omitzero"`
}

// stage is one row of the table.
type stage struct {
	name  hnsready.Check // empty for the checks of the network, which have a table of their own
	means string         // the default for Verdict.Expected
	read  func(*reader, context.Context)
	judge func(Reading) hnsready.Verdict // zero if the check does not apply
}

// table is in the order of a look.
var table = []stage{
	{Source, "the followed config has an entry for the real plugin", (*reader).source, sourceIsUsable},
	{Files, "every listed file exists", (*reader).files, filesExist},
	{SubnetFile, "a complete and valid subnet.env", (*reader).subnetFile, subnetFileIsValid},
	{Nodename, "the file exists", (*reader).nodename, nodenameExists},
	{read: (*reader).network},
	{Plugin, "the real plugin is in the bin folder", (*reader).plugin, pluginIsThere},
}

func (s stage) verdicts(r Reading) hnsready.Verdicts {
	if s.name == "" {
		return networkVerdicts(r)
	}
	v := s.judge(r)
	v.Check, v.Expected = s.name, cmp.Or(v.Expected, s.means)
	cannotStart := s.name == Plugin && r.StartFault != nil // skipping does not help then
	isSkipped := r.skips(s.name) && !cannotStart
	if v.State == hnsready.Unknown || isSkipped {
		return nil
	}
	return hnsready.Verdicts{v}
}

// Judge runs the checks on what was read. It reads nothing, and gives the same on every system.
func Judge(r Reading) (verdicts hnsready.Verdicts) {
	for _, s := range table {
		verdicts = append(verdicts, s.verdicts(r)...)
	}
	return verdicts
}

func (r Reading) skips(check hnsready.Check) bool {
	return slices.Contains(r.Needs.Skip, string(check))
}

// isOfNetwork is true for a check of the network, and false for one of a file.
func isOfNetwork(check hnsready.Check) bool { return slices.Contains(hnsready.Checks(), check) }

// Skippable returns the names that the skip setting takes.
func Skippable() (names []string) {
	for _, s := range table {
		checks := []hnsready.Check{s.name}
		if s.name == "" {
			checks = hnsready.Checks()
		}
		for _, check := range checks {
			names = append(names, string(check))
		}
	}
	return append(names, string(Confirm))
}
