// Package containerd knows the container runtime: its folders, its records of pods, and crictl.
package containerd

import (
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// Dirs are the runtime's two CNI folders.
type Dirs struct {
	Conf string
	Bin  string
}

// Runtime is how a container runtime on this node is set up.
type Runtime struct {
	Dirs
	// From tells people where Dirs came from.
	From string
	// MaxConfigs is max_conf_num, the number of configs that a pod is attached to. Under 1 it means all.
	MaxConfigs int
	// ProgramDir is where its programs are. It is empty if that is not known.
	ProgramDir string `json:"-"`
	// Endpoint is that of its API, as crictl takes it. It is empty if its config gives none.
	Endpoint string `json:"-"`
	// Fault is why its config cannot be read.
	Fault *answer.Fault `json:",omitzero"`
	// Rivals names this runtime and the others that are as likely to be in use. It is empty if there is no such other.
	Rivals string
	// Others names all other runtimes whose config folder has a config.
	Others string

	// OtherBins are the bin folders beside Bin that its config names or defaults to. See [Runtime.BinDirs].
	OtherBins []string `json:",omitzero"`
	// OtherConfs are the config folders of all other runtimes that this node may have.
	OtherConfs []string `json:"-"`

	evidence evidence
	// hasUsersConfig is set if one of its config files belongs to an ordinary user.
	hasUsersConfig bool
}

// evidence is how likely a runtime is to be the one in use. A higher value is more likely.
type evidence int

const (
	// usualPlace means only that some deployments keep their folders there.
	usualPlace evidence = iota
	// onDisk means that its config is on the disk.
	onDisk
	// registered means that it is registered as a service.
	registered
	// running means that it has a process.
	running
)

// AttachesTwice reports whether the runtime would load both hnsgate's config and its source.
func (r Runtime) AttachesTwice() bool { return r.MaxConfigs != 1 }

// HasConfig reports whether the config folder has a config.
func (r Runtime) HasConfig() bool {
	paths, _ := confdir.List(r.Conf) // A folder that cannot be listed is no sign of a runtime.
	return len(paths) > 0
}

func (r Runtime) hasConfDir() bool {
	_, err := os.Stat(r.Conf)
	return err == nil
}

// Programs are the names of the processes that [Detect] goes by.
var Programs = []string{"containerd", "rke2"}

// Detect returns the runtime that is in use. Folders that are given overrule it.
// Of several bin folders, Bin is the first that has one of the plugins.
// On Linux, containerd's default paths are below root.
func Detect(root string, processes []process.Process, given Dirs, plugins []string) Runtime {
	all := candidates(root, processes)
	r := choose(all, given)
	r.putPluginsFirst(plugins)
	for _, other := range all {
		conf := files.Abs(other.Conf)
		if !files.SamePath(conf, r.Conf) && !containsPath(r.OtherConfs, conf) {
			r.OtherConfs = append(r.OtherConfs, conf)
		}
	}
	return r
}

func containsPath(paths []string, path string) bool {
	return slices.ContainsFunc(paths, func(other string) bool { return files.SamePath(other, path) })
}
