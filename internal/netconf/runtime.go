package netconf

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/hnsgate/hnsgate/internal/host"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// Dirs are the runtime's two CNI folders.
type Dirs struct {
	Conf, Bin string
}

// Detect fills in the folders that are not given. It takes the first known pair
// that holds a config, or failing that the first whose config folder exists.
func Detect(given Dirs) Dirs {
	known := candidates()
	found := known[len(known)-1]
	for _, fits := range []func(Dirs) bool{
		func(d Dirs) bool { return samePath(d.Conf, given.Conf) || samePath(d.Bin, given.Bin) },
		func(d Dirs) bool { paths, _ := List(d.Conf); return len(paths) > 0 },
		func(d Dirs) bool { _, err := os.Stat(d.Conf); return err == nil },
	} {
		if i := slices.IndexFunc(known, fits); i >= 0 {
			found = known[i]
			break
		}
	}
	return Dirs{Conf: host.Abs(cmp.Or(given.Conf, found.Conf)), Bin: host.Abs(cmp.Or(given.Bin, found.Bin))}
}

func candidates() []Dirs {
	if runtime.GOOS != "windows" {
		defaults := Dirs{"/etc/cni/net.d", "/opt/cni/bin"}
		return append(configured("/etc/containerd/config.toml", defaults), defaults)
	}
	containerd := filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "containerd")
	defaults := Dirs{containerd + `\cni\conf`, containerd + `\cni\bin`}
	return slices.Concat(
		[]Dirs{{`C:\var\lib\rancher\rke2\agent\etc\cni`, `C:\var\lib\rancher\rke2\bin`}}, // RKE2 brings its own containerd
		configured(containerd+`\config.toml`, defaults),
		[]Dirs{
			{`C:\etc\cni\net.d`, `C:\opt\cni\bin`}, // kubeadm, Calico's operator
			{`C:\k\cni\config`, `C:\k\cni`},        // Calico by hand, OpenShift
			defaults,
		})
}

// configured picks the CNI folders out of containerd's config.
func configured(path string, defaults Dirs) []Dirs {
	var file struct {
		Plugins map[string]struct {
			CNI struct {
				ConfDir string   `toml:"conf_dir"`
				BinDir  string   `toml:"bin_dir"`
				BinDirs []string `toml:"bin_dirs"`
			}
		}
	}
	data, _ := textfile.Read(path, MaxFileSize)
	text, _ := textfile.Decode(data)
	_ = toml.Unmarshal(text, &file) // what cannot be read names no folder
	for _, plugin := range file.Plugins {
		if conf, bin := plugin.CNI.ConfDir, cmp.Or(plugin.CNI.BinDir, cmp.Or(plugin.CNI.BinDirs...)); conf+bin != "" {
			return []Dirs{{cmp.Or(conf, defaults.Conf), cmp.Or(bin, defaults.Bin)}}
		}
	}
	return nil
}

func samePath(a, b string) bool {
	return b != "" && strings.EqualFold(host.Abs(a), host.Abs(b))
}
