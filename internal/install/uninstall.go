package install

import (
	"fmt"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
)

// PlanRemoval plans the way back: the config first and the binary last.
func (in *Installer) PlanRemoval() (Plan, error) {
	paths, err := netconf.List(in.Runtime.Conf)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	var remove []string
	for _, path := range paths {
		file, broken := netconf.LoadFile(path)
		switch own, namesUs := netconf.IsOwn(path), in.Profile.WrapperIn(file) >= 0; {
		case own && (namesUs || broken != nil):
			remove = append(remove, path)
		case own:
			plan.Warnings = append(plan.Warnings, path+" belongs to hnsgate's other binary, and stays")
		case namesUs:
			return Plan{}, &refusal{fmt.Sprintf("%s names %s, so its pods would fail without the binary", path,
				in.Profile.Name), "take that edit out first"}
		}
	}
	plan.Steps = removals(slices.Concat(remove, in.strayConfigs(), []string{in.binary()}, strayBinaries(in.binary()),
		beside(in.binary(), ".old")))
	return plan, nil
}
