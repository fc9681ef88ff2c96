package containerd

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// candidates returns every runtime of which there is a sign, then those in the usual folders, and last the defaults.
func candidates(root string, processes []process.Process) []Runtime {
	defaults, defaultConfig := containerdDefaults(root)
	// The last launch stands for a containerd that shows only in its config file.
	containerds := append(launches(processes, "containerd"), launch{evidence: onDisk})

	var all []Runtime
	if runtime.GOOS == "windows" {
		rke2 := findRKE2(processes)
		all = append(all, rke2.runtime(containerds, defaults))
		all = append(all, runtimesOf(slices.DeleteFunc(containerds, rke2.hasLaunched), defaultConfig, defaults)...)
		all = append(all,
			rke2.usual(),
			usual(Dirs{Conf: `C:\etc\cni\net.d`, Bin: `C:\opt\cni\bin`}, "kubeadm, k0s and Calico's operator"),
			usual(Dirs{Conf: `C:\k\cni\config`, Bin: `C:\k\cni`}, "Calico's scripts and OpenShift"),
		)
	} else {
		all = runtimesOf(containerds, defaultConfig, defaults)
	}

	// Files that an ordinary user has made count only if a runtime is really using them.
	all = slices.DeleteFunc(all, func(r Runtime) bool { return r.evidence <= onDisk && r.hasUsersFiles() })
	return append(all, usual(defaults, "containerd"))
}

// containerdDefaults returns the folders and the config file that containerd takes if it is given none. So does k0s.
func containerdDefaults(root string) (dirs Dirs, configFile string) {
	if runtime.GOOS == "windows" {
		dir := filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "containerd")
		return Dirs{Conf: dir + `\cni\conf`, Bin: dir + `\cni\bin`}, dir + `\config.toml`
	}
	dirs = Dirs{Conf: filepath.Join(root, "etc/cni/net.d"), Bin: filepath.Join(root, "opt/cni/bin")}
	return dirs, filepath.Join(root, "etc/containerd/config.toml")
}

// usual returns the runtime of a deployment that keeps its folders in these places.
func usual(dirs Dirs, deployment string) Runtime {
	return Runtime{Dirs: dirs, From: "the usual place for " + deployment, MaxConfigs: 1}
}

// runtimesOf returns the runtime of each launch of containerd whose config file exists.
func runtimesOf(containerds []launch, defaultConfig string, defaults Dirs) []Runtime {
	var runtimes []Runtime
	for _, l := range containerds {
		r, ok := readContainerd(cmp.Or(l.config(), defaultConfig), defaults)
		if !ok {
			continue
		}
		r.ProgramDir = filepath.Dir(defaultConfig)
		if filepath.IsAbs(l.program()) {
			r.ProgramDir = filepath.Dir(l.program())
		}
		if address := services.Flag(l.args, "address", "a"); address != "" {
			r.Endpoint = endpointOf(address)
		}
		runtimes = append(runtimes, r.withEvidence(l.evidence))
	}
	return runtimes
}

// withEvidence returns r with this evidence, which From then mentions too.
func (r Runtime) withEvidence(e evidence) Runtime {
	r.evidence = e
	switch e {
	case running:
		r.From += "; it is running"
	case registered:
		r.From += "; it is registered as a service"
	}
	return r
}
