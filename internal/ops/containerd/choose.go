package containerd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// choose returns the candidate that is most likely in use, with the given folders in the place of its own.
func choose(all []Runtime, given Dirs) Runtime {
	likeliest := likeliestOf(fitting(all, given))
	chosen := likeliest[0]
	if given.Conf != "" {
		chosen = chosen.withGivenConf(given)
	} else {
		chosen = chosen.withDoubts(likeliest, all)
	}
	chosen.Conf = files.Abs(chosen.Conf)

	bins := chosen.BinDirs()
	if given.Bin != "" {
		bins = []string{given.Bin}
	}
	for i := range bins {
		bins[i] = files.Abs(bins[i])
	}
	chosen.setBinDirs(bins)
	return chosen
}

// fitting returns the runtimes that have the given config folder, or else the given bin folder, or else all.
func fitting(all []Runtime, given Dirs) []Runtime {
	withConf := filter(all, func(r Runtime) bool { return files.SamePath(r.Conf, given.Conf) })
	if len(withConf) > 0 {
		return withConf
	}
	withBin := filter(all, func(r Runtime) bool { return containsPath(r.BinDirs(), given.Bin) })
	if len(withBin) > 0 {
		return withBin
	}
	return all
}

// likeliestOf returns at least one of the runtimes. It goes by the evidence, then by which config folder
// has a config, and then by which exists. If none exists, it returns the last, as the defaults come last.
func likeliestOf(runtimes []Runtime) []Runtime {
	strongest := usualPlace
	for _, r := range runtimes {
		strongest = max(strongest, r.evidence)
	}
	runtimes = filter(runtimes, func(r Runtime) bool { return r.evidence == strongest })

	if withConfig := filter(runtimes, Runtime.HasConfig); len(withConfig) > 0 {
		return withConfig
	}
	if withFolder := filter(runtimes, Runtime.hasConfDir); len(withFolder) > 0 {
		return withFolder
	}
	return runtimes[len(runtimes)-1:]
}

// withGivenConf returns r with the config folder that the operator has given.
func (r Runtime) withGivenConf(given Dirs) Runtime {
	if files.SamePath(r.Conf, given.Conf) {
		r.Conf = given.Conf
		r.From = "--conf-dir"
		return r
	}
	// The runtime's other settings are for another folder, so they do not count.
	other := Runtime{
		Dirs:       Dirs{Conf: given.Conf, Bin: r.Bin},
		From:       "--conf-dir",
		MaxConfigs: 1,
		Endpoint:   r.Endpoint,
		OtherBins:  r.OtherBins,
	}
	// Unless a bin folder is given too, that still comes from the runtime's config.
	if given.Bin == "" {
		other.Fault = r.Fault
	}
	return other
}

// withDoubts returns r with all that suggests that another runtime may be in use.
func (r Runtime) withDoubts(likeliest, all []Runtime) Runtime {
	hasOtherConfig := func(other Runtime) bool { return !files.SamePath(other.Conf, r.Conf) && other.HasConfig() }
	if rivals := filter(likeliest, hasOtherConfig); len(rivals) > 0 {
		r.Rivals = describe(append([]Runtime{r}, rivals...))
	}
	r.Others = describe(filter(all, hasOtherConfig))

	// If nothing shows that r is in use, a config that cannot be read may name the folders that are.
	if r.evidence <= onDisk && r.Fault == nil {
		r.Fault = firstFault(all)
	}
	return r
}

func firstFault(runtimes []Runtime) *answer.Fault {
	for _, r := range runtimes {
		if r.Fault != nil {
			return r.Fault
		}
	}
	return nil
}

// filter returns a new list of the runtimes that fit.
func filter(runtimes []Runtime, fits func(Runtime) bool) []Runtime {
	return slices.DeleteFunc(slices.Clone(runtimes), func(r Runtime) bool { return !fits(r) })
}

// describe names each config folder once, and says where it came from.
func describe(runtimes []Runtime) string {
	var folders, names []string
	for _, r := range runtimes {
		if !containsPath(folders, r.Conf) {
			folders = append(folders, r.Conf)
			names = append(names, fmt.Sprintf("%s (%s)", files.Abs(r.Conf), r.From))
		}
	}
	return strings.Join(names, " and ")
}
