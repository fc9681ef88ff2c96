package install

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Plan is what a run would change, and what it found. It has no steps if all is as it should be.
type Plan struct {
	Status
	Steps []Step
	// Changes has a line for each setting that changes, with the old value and the new.
	Changes  []string
	Warnings []string
	// Binary is the wrapper that a config names once the steps are done. It is empty if none does.
	Binary string
	// OtherBinaryStays is set by a removal after which the node still uses the other of hnsgate's two binaries.
	OtherBinaryStays bool
}

// Plan says what the folders should contain. The record comes before what it names, and the binary before the config.
// If no source can be wrapped, the steps still apply the settings, and keep an earlier installation from doing harm.
func (in *Installer) Plan() Plan {
	plan := Plan{Status: in.status()}
	switch plan.State {
	case CanWrap:
		in.planWrapping(&plan)
	case Keep, AwaitsSource:
		in.planKeeping(&plan)
	case WrappedByHand, Withdraw:
		planWithdrawing(&plan)
	}

	binaries := in.binaries(plan.Status)
	if len(binaries) > 0 {
		plan.Binary = binaries[0]
	}
	plan.Steps = slices.Concat(
		in.formerConfigRemovals(plan.Runtime.Conf),
		in.recordSteps(plan.Status, binaries),
		in.binarySteps(binaries, plan.Ours),
		plan.Steps,
		removals(in.litter()),
	)
	return plan
}

// planWrapping writes our config, and removes any under another of our names.
func (in *Installer) planWrapping(plan *Plan) {
	in.planWrite(plan, plan.wanted)
	if source := plan.Source; source.SavedAs != "" {
		plan.Warnings = append(plan.Warnings,
			fmt.Sprintf("%s is saved as %s: hnsgate reads that, but containerd alone could not", source.Path, source.SavedAs))
	}
	for _, path := range plan.ownFiles {
		if path != plan.wanted.path {
			plan.Steps = append(plan.Steps, removal(path))
		}
	}
}

// planKeeping gives our config the present settings, so that the off switch works without a source too.
func (in *Installer) planKeeping(plan *Plan) {
	plan.Steps = brokenConfigRemovals(plan.ownFiles)
	ours := plan.Ours
	if !ours.isFromInstall() {
		return
	}
	wanted, err := newConfig(ours.Path, ours, in.readinessFor(ours.Source, ours.Readiness.Text("plugin")))
	if err != nil {
		plan.Steps = append(plan.Steps, withdrawal(ours.Path, "it cannot take the settings"))
		return
	}
	in.planWrite(plan, wanted)
}

// planWithdrawing leaves the node to its own config.
func planWithdrawing(plan *Plan) {
	plan.Steps = brokenConfigRemovals(plan.ownFiles)
	if plan.Ours.isFromInstall() {
		why, _, _ := strings.Cut(plan.Problem.Error(), ": ")
		plan.Steps = append(plan.Steps, withdrawal(plan.Ours.Path, why))
	}
}

// brokenConfigRemovals removes those of our files that do not parse. containerd would try no other config.
func brokenConfigRemovals(ownFiles []string) []Step {
	var steps []Step
	for _, path := range ownFiles {
		if _, err := netconf.LoadFile(path); isBroken(err) {
			steps = append(steps, withdrawal(path, "it is broken"))
		}
	}
	return steps
}

// formerConfigRemovals removes our configs from every folder but the one in use.
func (in *Installer) formerConfigRemovals(inUse string) []Step {
	var steps []Step
	for _, dir := range in.Record.ConfDirs {
		if isSameFolder(dir, inUse) {
			continue
		}
		for _, path := range in.configsIn(dir) {
			step := removal(path)
			// The folder in use matters more. The record keeps this one until the removal has worked.
			step.ifFailed = func() ([]Step, bool) { return nil, true }
			steps = append(steps, step)
		}
	}
	return steps
}

// planWrite adds the step that makes our config what is wanted, unless it is that already.
func (in *Installer) planWrite(plan *Plan, wanted config) {
	ours := plan.Ours
	isUpToDate := wanted.path == ours.Path && ours.SavedAs == "" && jsonobj.Equal(ours.Data, wanted.content)
	if isUpToDate {
		return
	}
	if in.wasEdited(ours, wanted) {
		plan.Warnings = append(plan.Warnings,
			"an edit to the readiness block of "+ours.Path+" is undone: make it in "+SettingsPath(in.Machine))
	}
	step := writeConfig(wanted.path, wanted.content, wanted.readiness, wanted.list.Path)
	if ours.isFromInstall() && !canStandIn(ours, wanted) {
		step.ifFailed = func() ([]Step, bool) {
			return []Step{withdrawal(ours.Path, "it no longer matches its source or the settings")}, false
		}
	}
	plan.Steps = append(plan.Steps, step)
}

// wasEdited reports whether somebody has changed the readiness block of our config since the settings were stored.
func (in *Installer) wasEdited(ours Installed, wanted config) bool {
	if isSameExcept(ours.Readiness, wanted.readiness, "source", "plugin") {
		return false
	}
	if len(changes(ReadStored(in.Machine).Settings, in.Settings)) > 0 {
		// It is the settings that differ, as in a dry run, which has not stored them.
		return false
	}
	return isNewer(ours.Path, SettingsPath(in.Machine))
}

// canStandIn reports whether our config may stay if the wanted one cannot be written. Each ADD reads the source's own
// entry, so an old copy of that does no harm.
func canStandIn(ours Installed, wanted config) bool {
	if ours.SavedAs != "" || !isSameExcept(ours.Readiness, wanted.readiness) {
		return false
	}
	return slices.Equal(ours.Types(), wanted.list.Types()) && isSameExcept(ours.Top, wanted.list.Top, "plugins")
}

func isSameExcept(a, b jsonobj.Object, keys ...string) bool {
	return jsonobj.Equal(a.Without(keys...).Bytes(), b.Without(keys...).Bytes())
}

// isNewer reports whether both files exist, and the first was written after the second.
func isNewer(path, than string) bool {
	a, err := os.Stat(path)
	if err != nil {
		return false
	}
	b, err := os.Stat(than)
	if err != nil {
		return false
	}
	return a.ModTime().After(b.ModTime())
}
