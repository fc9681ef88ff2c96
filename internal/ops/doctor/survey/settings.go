package survey

import (
	"cmp"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/install"
)

// Settings is the operator's file. It is zero if hnsgate is not installed.
type Settings struct {
	Path, Summary string
	Fault         *answer.Fault `json:",omitzero"`
	HasService    bool
}

// compareWithSettings fills in the node's settings, and how its config differs from what it should be.
// For that it makes the same plan as install and the watcher do.
func (s *Surveyor) compareWithSettings(n *Node, found confdir.Found, stored install.Stored) {
	n.Installation.Settings = s.describeSettings(stored)
	entry := &n.Installation.Entry
	var plan install.Plan
	if stored.HasSettings() {
		installer := install.Installer{Machine: s.Machine, Profile: s.Profile, Stored: stored, Runtime: n.Runtime}
		plan = installer.Plan()
	}
	if plan.Problem != nil && plan.State != install.WrappedByHand {
		entry.Refusal = plan.Problem.Error()
	}

	isFromInstall := plan.Ours.Source != "" && plan.Ours.Path == found.File.Path
	if !isFromInstall {
		s.compareWithSource(entry, found)
		return
	}
	entry.Source = cmp.Or(plan.Source.Path, plan.Ours.Source)
	if len(plan.Steps) > 0 {
		entry.NextStep = plan.Steps[0].Description
	}
}

func (s *Surveyor) describeSettings(stored install.Stored) Settings {
	if stored.HasNeitherFile() {
		return Settings{}
	}
	fault := stored.SettingsFault
	if fault == nil && stored.Settings.HasService() {
		fault = install.CheckSettingsOwner(s.Machine)
	}
	return Settings{
		Path:       install.SettingsPath(s.Machine),
		Summary:    stored.Settings.String(),
		Fault:      answer.FaultOf(fault),
		HasService: stored.Settings.HasService(),
	}
}

// compareWithSource is for a config that was written by hand. It compares only the keys that containerd takes from
// that config, since each ADD reads the others from the source.
func (s *Surveyor) compareWithSource(entry *Entry, found confdir.Found) {
	source, err := confdir.Load(found.Source)
	if err != nil {
		return // The entry has no source, or the check "source" reports what is wrong with it.
	}
	i := s.Profile.WrappableIn(source)
	if i < 0 {
		return
	}
	entry.Source = source.Path
	for _, key := range []string{"capabilities", "cniVersion", "name"} {
		if !jsonobj.Equal(found.Config.Entry.Get(key), source.Passed(i).Get(key)) {
			entry.Differs = key
		}
	}
}
