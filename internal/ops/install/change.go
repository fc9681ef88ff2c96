package install

import (
	"fmt"
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// brokenSuffix ends the name under which a broken settings file is kept.
const brokenSuffix = ".broken"

// PlanChange plans to store s in the place of the settings that [Installer.Load] has found.
func (in *Installer) PlanChange(s Settings) Plan {
	plan := Plan{Changes: changes(in.Settings, s)}
	// The old metrics file goes first, since afterwards nothing would know of it.
	if in.Settings.MetricsFile != s.MetricsFile {
		plan.Steps = MetricsRemoval(in.Settings.MetricsFile)
	}

	path := SettingsPath(in.Machine)
	isFileLost := in.SettingsFault != nil && !in.HasNeitherFile()
	if isFileLost {
		plan.Warnings = []string{fmt.Sprintf("install starts from what was last applied: %v", in.SettingsFault)}
	}
	// An earlier release's uninstall leaves the record, so these may be settings that the operator has long forgotten.
	if isFileLost && in.HasSettings() {
		plan.Warnings = append(plan.Warnings, "what was last applied is: "+in.Settings.String())
	}
	if in.HasBrokenSettings() {
		plan.Steps = append(plan.Steps, keepBroken(path))
	}

	record := in.Record
	record.Settings = s
	saveRecord := in.recordStep(record)
	// The plan for the folders tries again, and reports a failure.
	saveRecord.isOptional = true

	if len(plan.Changes) > 0 || in.SettingsFault != nil {
		save := newStep("write "+path, func() error { return store(path, s.encode()) })
		if isFileLost && s.Mode == Observe {
			// On a full disk the file cannot be made anew. The watcher then follows the record, which must not enforce.
			save.ifFailed = func() ([]Step, bool) { return []Step{saveRecord}, false }
		}
		plan.Steps = append(plan.Steps, save)
	}
	if !record.isSaved(in.Machine) {
		plan.Steps = append(plan.Steps, saveRecord)
	}
	return plan
}

// changes returns a line for each setting that differs, with the old value and the new.
func changes(from, to Settings) []string {
	before := from.flat()
	after := to.flat()
	var lines []string
	for _, m := range slices.Concat(after, before) {
		was := shown(before, m.Key)
		now := shown(after, m.Key)
		line := fmt.Sprintf("%s: %s -> %s", m.Key, was, now)
		if was != now && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// keepBroken moves a broken settings file to a name that is free, so that the operator's edit is not lost.
func keepBroken(path string) Step {
	kept := path + brokenSuffix
	for n := 2; exists(kept); n++ {
		kept = fmt.Sprintf("%s.%d%s", path, n, brokenSuffix)
	}
	return newStep("keep the broken settings as "+kept, func() error {
		return files.WhileInUse(func() error { return os.Rename(path, kept) })
	})
}
