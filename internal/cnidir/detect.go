package cnidir

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/config"
	"github.com/hnsgate/hnsgate/internal/fspath"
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
	return Dirs{Conf: fspath.Whole(cmp.Or(given.Conf, found.Conf)), Bin: fspath.Whole(cmp.Or(given.Bin, found.Bin))}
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

// configured picks the CNI folders out of containerd's config. Two keys do not
// justify a TOML parser in a binary that starts for every pod.
func configured(path string, defaults Dirs) []Dirs {
	data, _ := textfile.Read(path, config.MaxFileSize)
	text, _ := textfile.Decode(data)
	var d Dirs
	inSection := false
	for line := range strings.Lines(string(text)) {
		key, value, isSetting := strings.Cut(line, "=")
		switch key = strings.TrimSpace(key); {
		case !isSetting && strings.HasPrefix(key, "["):
			inSection = strings.Contains(key, ".cni]")
		case inSection && key == "conf_dir":
			d.Conf = firstString(value)
		case inSection && (key == "bin_dir" || key == "bin_dirs"):
			d.Bin = cmp.Or(d.Bin, firstString(value))
		}
	}
	if d == (Dirs{}) {
		return nil
	}
	return []Dirs{{cmp.Or(d.Conf, defaults.Conf), cmp.Or(d.Bin, defaults.Bin)}}
}

func firstString(toml string) string {
	i := strings.IndexAny(toml, `"'`)
	if i < 0 {
		return ""
	}
	s, _, _ := strings.Cut(toml[i+1:], toml[i:i+1])
	if toml[i] == '"' {
		s = strings.ReplaceAll(s, `\\`, `\`)
	}
	return s
}

func samePath(a, b string) bool {
	return b != "" && strings.EqualFold(fspath.Whole(a), fspath.Whole(b))
}
