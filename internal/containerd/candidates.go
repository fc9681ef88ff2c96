package containerd

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// launch is the best sign that a program is in use, and its command line.
type launch struct {
	evidence evidence
	args     []string
}

// launches returns one for each process of this name, and for the service.
func launches(processes []process.Process, name, service string) (found []launch) {
	for _, p := range processes {
		if p.Name == name {
			found = append(found, launch{running, p.Args})
		}
	}
	if args := process.ServiceCommandLine(service); args != nil {
		found = append(found, launch{registered, args})
	}
	return found
}

// flag returns the value that follows one of the names, or "".
func (l launch) flag(names ...string) string {
	for i, arg := range l.args {
		name, value, joined := strings.Cut(arg, "=")
		if slices.Contains(names, name) && joined {
			return value
		} else if slices.Contains(names, name) && i+1 < len(l.args) {
			return l.args[i+1]
		}
	}
	return ""
}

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
	var rke2 Runtime
	var usualOnes []Runtime
	if runtime.GOOS == "windows" {
		dir := filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "containerd")
		defaults, configFile = Dirs{dir + `\cni\conf`, dir + `\cni\bin`}, dir+`\config.toml` // k0s's too

		signs := append(launches(processes, "rke2", "rke2"), launch{})
		rke2 = readRKE2(signs[0])
		if signs[0].evidence > rke2.evidence {
			rke2 = rke2.by(signs[0])
		}
		all = append(all, rke2)
		usualOnes = []Runtime{usual(kubeadm, "kubeadm, k0s and Calico's operator"),
			usual(byHand, "Calico's scripts and OpenShift")}
	}

	var inUse bool
	for _, l := range append(launches(processes, "containerd", "containerd"), launch{evidence: onDisk}) {
		var dir string
		if len(l.args) > 0 && filepath.IsAbs(l.args[0]) {
			dir = filepath.Dir(l.args[0])
		}
		inUse = inUse || l.evidence > onDisk
		// RKE2 brings its own, in the folder that its bin folder is a link to.
		rke2Data := strings.ToLower(filepath.Dir(files.Abs(rke2.ProgramDir))) + `\`
		if rke2.Bin != "" && strings.HasPrefix(strings.ToLower(dir), rke2Data) {
			all = append(all, rke2.by(l))
		} else if r, ok := readContainerd(cmp.Or(l.flag("--config", "-config", "-c"), configFile), defaults); ok {
			r.ProgramDir = cmp.Or(dir, filepath.Dir(configFile))
			r.Endpoint = cmp.Or(endpointOf(l.flag("--address", "-address", "-a")), r.Endpoint)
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
