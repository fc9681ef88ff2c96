package containerd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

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
		data, isForeign, _ := files.ReadWithOwner(path, netconf.MaxFileSize) // it need not exist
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

// owns reports whether a path is in the data-dir.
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
