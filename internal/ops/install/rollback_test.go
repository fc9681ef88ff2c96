package install

import (
	"path/filepath"
	"strings"
	"testing"
)

// rollBackAndMove leaves the record as it is, while a release without a record installs in another config folder.
func (n node) rollBackAndMove() {
	n.do(n.plan("v2", nil))
	record := n.Read("settings/applied.json")
	n.write("other/10-calico.conflist", theirs)
	n.installWithoutRecord(Flags{"conf-dir": {filepath.Join(n.root, "other")}}, true)
	n.Write("settings/applied.json", record)
}

func TestAConfigThatAnEarlierReleaseWroteAfterTheRecordIsFound(t *testing.T) {
	const moved = "other/00-hnsgate.conflist"
	t.Run("by the off switch", func(t *testing.T) {
		n := newNode(t)
		n.rollBackAndMove()
		n.Remove("settings/settings.json")
		n.do(n.plan("v2", flags("observe")))
		n.mustLack(moved)
	})
	t.Run("by uninstall", func(t *testing.T) {
		n := newNode(t)
		n.rollBackAndMove()
		n.Write("settings/settings.json", "{,")
		n.do(n.loaded("").PlanRemoval())
		n.mustLack(moved, ourBinary)
	})
}

func TestInstallShowsTheSettingsThatItTakesFromTheRecord(t *testing.T) {
	n := newNode(t)
	n.do(n.plan("v1", flags("repair")))
	n.Remove("settings/settings.json")
	in := n.loaded("v1")
	warnings := in.PlanChange(in.Settings).Warnings
	if !strings.Contains(strings.Join(warnings, "\n"), "repair true") {
		t.Errorf("the warnings are %q", warnings)
	}
}
