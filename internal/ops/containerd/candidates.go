package containerd

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// launch is the best sign that a program is in use, and its command line.
type launch struct {
	evidence evidence
	args     []string
}

// launches returns one for each process of this name, and for the service.
func launches(processes []process.Process, name, service string) (found []launch) {
	for _, p := range processes {
		if p.Name == name && !p.IsUnknown {
			found = append(found, launch{running, p.Args})
		}
	}
	if args := services.CommandLine(service); args != nil {
		found = append(found, launch{registered, args})
	}
	return found
}

// config is the file that the program was given, or "".
func (l launch) config() string { return services.Flag(l.args, "config", "c") }

// by returns r with this sign of being in use.
func (r Runtime) by(l launch) Runtime {
	r.evidence = l.evidence
	r.From += map[evidence]string{running: "; it is running", registered: "; it is registered as a service"}[l.evidence]
	return r
}

// candidates returns every runtime of which there is a sign, and then those in the usual folders.
func candidates(processes []process.Process) (all []Runtime) {
	defaults, configFile := Dirs{"/etc/cni/net.d", "/opt/cni/bin"}, "/etc/containerd/config.toml"
	kubeadm, byHand := Dirs{`C:\etc\cni\net.d`, `C:\opt\cni\bin`}, Dirs{`C:\k\cni\config`, `C:\k\cni`}
	usual := func(dirs Dirs, of string) Runtime {
		return Runtime{Dirs: dirs, From: "the usual place for " + of, MaxConfigs: 1}
	}
	containerds := append(launches(processes, "containerd", "containerd"), launch{evidence: onDisk})
	inUse := len(containerds) > 1
	var usualOnes []Runtime
	if runtime.GOOS == "windows" {
		dir := filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "containerd")
		defaults, configFile = Dirs{dir + `\cni\conf`, dir + `\cni\bin`}, dir+`\config.toml` // k0s's too

		sign, config := append(launches(processes, "rke2", "rke2"), launch{})[0], ""
		rke2 := findRKE2(sign)
		containerds = slices.DeleteFunc(containerds, func(l launch) bool {
			isRKE2s := len(l.args) > 0 && rke2.owns(l.args[0]) || rke2.owns(l.config())
			if isRKE2s && l.evidence >= sign.evidence {
				sign, config = l, l.config()
			}
			return isRKE2s
		})
		r := rke2.runtime(config, defaults)
		if sign.evidence > r.evidence {
			r = r.by(sign)
		}
		all = append(all, r)
		usualOnes = []Runtime{rke2.usual(), usual(kubeadm, "kubeadm, k0s and Calico's operator"),
			usual(byHand, "Calico's scripts and OpenShift")}
	}

	for _, l := range containerds {
		var dir string
		if len(l.args) > 0 && filepath.IsAbs(l.args[0]) {
			dir = filepath.Dir(l.args[0])
		}
		if r, ok := readContainerd(cmp.Or(l.config(), configFile), defaults); ok {
			r.ProgramDir = cmp.Or(dir, filepath.Dir(configFile))
			r.Endpoint = cmp.Or(endpointOf(services.Flag(l.args, "address", "a")), r.Endpoint)
			all = append(all, r.by(l))
		}
	}
	// Docker has no CNI folders of its own: kubelet or cri-dockerd gets them as flags.
	if docker := launches(processes, "dockerd", "docker"); docker != nil && !inUse && runtime.GOOS == "windows" {
		for _, dirs := range []Dirs{byHand, kubeadm} {
			if r := usual(dirs, "Docker"); r.HasConfig() {
				r.IsDocker = true
				all = append(all, r.by(docker[0]))
			}
		}
	}
	// Files that an ordinary user has made count only if a runtime is really using them.
	all = slices.DeleteFunc(append(all, usualOnes...), func(r Runtime) bool {
		return r.evidence <= onDisk && (r.hasForeignConfig || files.IsForeign(r.Conf) || files.IsForeign(r.Bin))
	})
	return append(all, usual(defaults, "containerd"))
}
