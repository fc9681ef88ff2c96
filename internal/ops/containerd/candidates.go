package containerd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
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

func (r Runtime) by(l launch) Runtime {
	r.evidence = l.evidence
	r.From += map[evidence]string{running: "; it is running", registered: "; it is registered as a service"}[l.evidence]
	return r
}

// candidates returns every runtime of which there is a sign, and then those in the usual folders.
func candidates(root string, processes []process.Process) (all []Runtime) {
	defaults := Dirs{Conf: filepath.Join(root, "etc/cni/net.d"), Bin: filepath.Join(root, "opt/cni/bin")}
	configFile := filepath.Join(root, "etc/containerd/config.toml")
	kubeadm, byHand := Dirs{`C:\etc\cni\net.d`, `C:\opt\cni\bin`}, Dirs{`C:\k\cni\config`, `C:\k\cni`}
	usual := func(dirs Dirs, of string) Runtime {
		return Runtime{Dirs: dirs, From: "the usual place for " + of, MaxConfigs: 1}
	}
	containerds := append(launches(processes, "containerd", "containerd"), launch{evidence: onDisk})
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
	// Files that an ordinary user has made count only if a runtime is really using them.
	all = slices.DeleteFunc(append(all, usualOnes...), func(r Runtime) bool {
		return r.evidence <= onDisk && (r.hasForeignConfig || belongsToUser(r.Conf) || slices.ContainsFunc(r.BinDirs(), belongsToUser))
	})
	return append(all, usual(defaults, "containerd"))
}

// belongsToUser reports whether a file exists, and belongs to an ordinary user.
func belongsToUser(path string) bool {
	_, err := os.Lstat(path)
	return err == nil && !admin.OwnsFile(path)
}

// readWithOwner is [textfile.Read] that also says whether the file that it has opened is an ordinary user's.
func readWithOwner(path string, limit int64) (data []byte, isForeign bool, err error) {
	data, err = textfile.ReadWith(func(path string) (*os.File, error) {
		f, err := textfile.Open(path)
		isForeign = belongsToUser(path) || err == nil && !admin.OwnsOpenFile(f)
		return f, err
	}, path, limit)
	return data, isForeign, err
}

// rke2 is RKE2's data-dir. Its command line overrules its config.yaml.d, which overrules its config.yaml.
type rke2 struct {
	dataDir, from string
	fault         error
	isForeign     bool
}

func findRKE2(l launch) rke2 {
	configFile := cmp.Or(l.config(), `C:\etc\rancher\rke2\config.yaml`)
	r := rke2{dataDir: `C:\var\lib\rancher\rke2`, from: "RKE2's default data-dir"}
	dropIns, _ := filepath.Glob(configFile + `.d\*.y*ml`) // the pattern is valid
	for _, path := range append([]string{configFile}, dropIns...) {
		data, isForeign, _ := readWithOwner(path, netconf.MaxFileSize) // it need not exist
		r.isForeign = r.isForeign || isForeign
		if dir, err := dataDirIn(data); err != nil {
			r.fault = fmt.Errorf("%s is not valid YAML", path) // its error could quote the cluster's token
		} else if dir != "" {
			r.dataDir, r.from = dir, "RKE2's data-dir in "+path
		}
	}
	if dir := services.Flag(l.args, "data-dir", "d"); dir != "" {
		r.dataDir, r.from = dir, "RKE2's --data-dir"
	}
	return r
}

// dataDirIn reads the keys one by one, since RKE2 lets a key be repeated. The last one counts.
func dataDirIn(config []byte) (dir string, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal(config, &document); err != nil || len(document.Content) == 0 {
		return "", err
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		return "", top.Decode(new(struct{})) // only an empty document passes
	}
	for pair := range slices.Chunk(top.Content, 2) {
		if strings.TrimSuffix(pair[0].Value, "+") == "data-dir" {
			err = pair[1].Decode(&dir)
		}
	}
	return dir, err
}

// usual returns the folders that RKE2 puts its config and its plugins in.
func (r rke2) usual() Runtime {
	dirs := Dirs{filepath.Join(r.dataDir, `agent\etc\cni`), filepath.Join(r.dataDir, "bin")}
	return Runtime{Dirs: dirs, From: r.from, MaxConfigs: 1, hasForeignConfig: r.isForeign}
}

func (r rke2) owns(path string) bool {
	return path != "" && strings.HasPrefix(strings.ToLower(files.Abs(path)), strings.ToLower(files.Abs(r.dataDir))+`\`)
}

// runtime reads the config that RKE2 has given its containerd, by default from where RKE2 writes that.
// If it names no folders, containerd takes its own defaults, and not RKE2's.
func (r rke2) runtime(config string, defaults Dirs) Runtime {
	usual := r.usual()
	found, ok := readContainerd(cmp.Or(config, filepath.Join(r.dataDir, `agent\etc\containerd\config.toml`)), defaults)
	if !ok || found.Fault != nil {
		usual.Fault = found.Fault
		found = usual
	}
	if _, err := os.Stat(usual.Conf); err == nil {
		found.evidence = onDisk
	}
	if files.SamePath(found.Conf, usual.Conf) {
		found.From = r.from
	}
	found.ProgramDir, found.Fault = usual.Bin, cmp.Or(files.FaultOf(r.fault), found.Fault)
	found.hasForeignConfig = found.hasForeignConfig || r.isForeign
	return found
}
