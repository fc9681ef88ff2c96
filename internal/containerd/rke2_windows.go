package containerd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// readRKE2 finds RKE2's folders, which data-dir moves. Its command line overrules its
// config.yaml.d, which overrules its config.yaml.
func readRKE2(l launch) Runtime {
	configFile := cmp.Or(l.flag("--config", "-c"), `C:\etc\rancher\rke2\config.yaml`)
	dataDir, from := `C:\var\lib\rancher\rke2`, "RKE2's default data-dir"
	var fault error
	var isForeign bool
	dropIns, _ := filepath.Glob(configFile + `.d\*.y*ml`) // the pattern is valid
	for _, path := range append([]string{configFile}, dropIns...) {
		var settings struct {
			DataDir string `yaml:"data-dir"`
		}
		data, _ := textfile.Read(path, netconf.MaxFileSize) // it need not exist
		isForeign = isForeign || files.IsForeign(path)
		if err := yaml.Unmarshal(data, &settings); err != nil {
			fault = fmt.Errorf("%s is not valid YAML", path) // its error could quote the cluster's token
		} else if settings.DataDir != "" {
			dataDir, from = settings.DataDir, "RKE2's data-dir in "+path
		}
	}
	if dir := l.flag("--data-dir", "-d"); dir != "" {
		dataDir, from = dir, "RKE2's --data-dir"
	}

	dirs := Dirs{filepath.Join(dataDir, `agent\etc\cni`), filepath.Join(dataDir, "bin")}
	r, ok := readContainerd(filepath.Join(dataDir, `agent\etc\containerd\config.toml`), dirs)
	if !ok {
		r = Runtime{Dirs: dirs, MaxConfigs: 1}
	}
	if _, err := os.Stat(r.Conf); err == nil {
		r.evidence = onDisk
	}
	if files.SamePath(r.Conf, dirs.Conf) {
		r.From = from
	}
	r.ProgramDir, r.Fault = dirs.Bin, cmp.Or(files.FaultOf(fault), r.Fault)
	r.hasForeignConfig = r.hasForeignConfig || isForeign
	return r
}
