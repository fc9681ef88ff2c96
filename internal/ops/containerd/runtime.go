// Package containerd knows the container runtime: its folders, its records of pods, and crictl.
package containerd

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Dirs are the runtime's two CNI folders.
type Dirs struct {
	Conf, Bin string
}

// Runtime is how a container runtime on this node is set up.
type Runtime struct {
	Dirs
	From       string        // where Dirs came from, for people
	MaxConfigs int           // max_conf_num: how many configs a pod is attached to; under 1 means all
	ProgramDir string        `json:"-"`         // where its programs are, if that is known
	Endpoint   string        `json:"-"`         // of its API, as crictl takes it, if its config gives one
	Fault      *answer.Fault `json:",omitzero"` // in reading its config
	Rivals     string        // it and others that are as likely to be the one in use, if there are any
	Others     string        // all others whose config folder has a config

	// OtherBins are the bin folders beside Bin that its config names or defaults to. See [Runtime.BinDirs].
	OtherBins []string `json:",omitzero"`
	// OtherConfs are the config folders of all other runtimes that this node may have.
	OtherConfs []string `json:"-"`

	evidence         evidence
	hasForeignConfig bool
}

// evidence is how likely a runtime is to be the one in use.
type evidence int

const (
	usualPlace evidence = iota // some deployments keep their folders there
	onDisk
	registered // as a service
	running
)

// AttachesTwice reports whether the runtime would load both hnsgate's config and its source.
func (r Runtime) AttachesTwice() bool { return r.MaxConfigs != 1 }

// HasConfig reports whether the config folder has a config.
func (r Runtime) HasConfig() bool {
	paths, _ := confdir.List(r.Conf)
	return len(paths) > 0
}

// Programs are the names of the processes that [Detect] goes by.
var Programs = []string{"containerd", "rke2"}

// Detect finds the runtime that is in use. Folders that are given overrule it.
// Of several bin folders, Bin is the first that has one of the plugins.
// On Linux, containerd's default paths are below root.
func Detect(root string, processes []process.Process, given Dirs, plugins []string) Runtime {
	all := candidates(root, processes)
	r := choose(slices.Clone(all), given)
	r.putPluginsFirst(plugins)
	for _, other := range all {
		conf := files.Abs(other.Conf)
		if !files.SamePath(conf, r.Conf) && !containsPath(r.OtherConfs, conf) {
			r.OtherConfs = append(r.OtherConfs, conf)
		}
	}
	return r
}

// choose goes by the evidence, then by which config folder has a config, then by which exists.
func choose(all []Runtime, given Dirs) Runtime {
	left := slices.Clone(all)
	keep := func(fits func(Runtime) bool) bool {
		found := slices.ContainsFunc(left, fits)
		if found {
			left = slices.DeleteFunc(left, func(r Runtime) bool { return !fits(r) })
		}
		return found
	}
	if !keep(func(r Runtime) bool { return files.SamePath(r.Conf, given.Conf) }) {
		keep(func(r Runtime) bool { return containsPath(r.BinDirs(), given.Bin) })
	}
	strongest := slices.MaxFunc(left, func(a, b Runtime) int { return cmp.Compare(a.evidence, b.evidence) }).evidence
	keep(func(r Runtime) bool { return r.evidence == strongest })
	inUse := keep(Runtime.HasConfig)
	if !inUse && !keep(func(r Runtime) bool { _, err := os.Stat(r.Conf); return err == nil }) {
		left = left[len(left)-1:]
	}

	chosen := left[0]
	if given.Conf != "" {
		if !files.SamePath(chosen.Conf, given.Conf) { // its settings are for another folder
			fault := chosen.Fault
			chosen = Runtime{Dirs: chosen.Dirs, OtherBins: chosen.OtherBins, Endpoint: chosen.Endpoint, MaxConfigs: 1}
			if given.Bin == "" { // The bin folders still come from its config.
				chosen.Fault = fault
			}
		}
		chosen.From = "--conf-dir"
	} else {
		isNoOther := func(r Runtime) bool { return files.SamePath(r.Conf, chosen.Conf) || !r.HasConfig() }
		if rivals := list(slices.DeleteFunc(left, isNoOther)); rivals != "" {
			chosen.Rivals = list([]Runtime{chosen}) + " and " + rivals
		}
		if chosen.evidence <= onDisk { // a config that cannot be read may name other folders
			for _, r := range all {
				chosen.Fault = cmp.Or(chosen.Fault, r.Fault)
			}
		}
		chosen.Others = list(slices.DeleteFunc(all, isNoOther))
	}
	chosen.Conf = files.Abs(cmp.Or(given.Conf, chosen.Conf))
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

// list names each one's config folder, and where that came from.
func list(runtimes []Runtime) string {
	var names []string
	for i, r := range runtimes {
		if !slices.ContainsFunc(runtimes[:i], func(earlier Runtime) bool { return files.SamePath(earlier.Conf, r.Conf) }) {
			names = append(names, fmt.Sprintf("%s (%s)", files.Abs(r.Conf), r.From))
		}
	}
	return strings.Join(names, " and ")
}
