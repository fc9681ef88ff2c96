package containerd

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// rke2 is how RKE2 is set up on a Windows node, or would be if the node had it.
type rke2 struct {
	evidence evidence
	dataDir  string
	// from tells people where dataDir came from.
	from string
	// fault is why one of its config files cannot be read.
	fault error
	// hasUsersConfig is set if one of its config files belongs to an ordinary user.
	hasUsersConfig bool
}

// findRKE2 finds the data-dir. RKE2's command line overrules its config.yaml.d, which overrules its config.yaml.
func findRKE2(processes []process.Process) rke2 {
	var agent launch
	if found := launches(processes, "rke2"); len(found) > 0 {
		agent = found[0]
	}
	r := rke2{evidence: agent.evidence, dataDir: `C:\var\lib\rancher\rke2`, from: "RKE2's default data-dir"}

	configFile := cmp.Or(agent.config(), `C:\etc\rancher\rke2\config.yaml`)
	r.readConfig(configFile)
	dropIns, _ := filepath.Glob(configFile + `.d\*.y*ml`) // A path that makes a bad pattern has no drop-ins for us.
	for _, path := range dropIns {
		r.readConfig(path)
	}

	if dir := services.Flag(agent.args, "data-dir", "d"); dir != "" {
		r.dataDir = dir
		r.from = "RKE2's --data-dir"
	}
	return r
}

// readConfig takes the data-dir from one config file, if that has one.
func (r *rke2) readConfig(path string) {
	data, isUsers, _ := readWithOwner(path) // The file need not exist.
	if isUsers {
		r.hasUsersConfig = true
	}
	dir, err := dataDirIn(data)
	if err != nil {
		// The parser's own error could quote the cluster's token.
		r.fault = fmt.Errorf("%s is not valid YAML", path)
		return
	}
	if dir != "" {
		r.dataDir = dir
		r.from = "RKE2's data-dir in " + path
	}
}

// dataDirIn returns the data-dir in a config, or "". It reads the keys one by one, since RKE2 lets
// a key be repeated. The last one counts.
func dataDirIn(config []byte) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(config, &document); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return "", nil
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode {
		// Only an empty document decodes without an error.
		return "", top.Decode(new(struct{}))
	}
	var dir string
	var err error
	for pair := range slices.Chunk(top.Content, 2) {
		if strings.TrimSuffix(pair[0].Value, "+") == "data-dir" {
			err = pair[1].Decode(&dir)
		}
	}
	return dir, err
}

// usual returns the runtime with the folders that RKE2 puts its config and its plugins in.
func (r rke2) usual() Runtime {
	return Runtime{
		Dirs:           Dirs{Conf: filepath.Join(r.dataDir, `agent\etc\cni`), Bin: filepath.Join(r.dataDir, "bin")},
		From:           r.from,
		MaxConfigs:     1,
		hasUsersConfig: r.hasUsersConfig,
	}
}

// hasLaunched reports whether a containerd is RKE2's, as its program or its config is in the data-dir.
func (r rke2) hasLaunched(containerd launch) bool {
	return r.contains(containerd.program()) || r.contains(containerd.config())
}

func (r rke2) contains(path string) bool {
	folder := strings.ToLower(files.Abs(r.dataDir)) + `\`
	return path != "" && strings.HasPrefix(strings.ToLower(files.Abs(path)), folder)
}

// runtime returns RKE2's containerd. containerds are the launches of all that the node has.
func (r rke2) runtime(containerds []launch, defaults Dirs) Runtime {
	strongest := launch{evidence: r.evidence}
	for _, l := range containerds {
		if r.hasLaunched(l) && l.evidence >= strongest.evidence {
			strongest = l
		}
	}
	config := cmp.Or(strongest.config(), filepath.Join(r.dataDir, `agent\etc\containerd\config.toml`))
	found := r.readContainerd(config, defaults)
	if strongest.evidence > found.evidence {
		return found.withEvidence(strongest.evidence)
	}
	return found
}

// readContainerd reads the config that RKE2 has given its containerd. If that names no folders, containerd
// takes its own defaults, and not RKE2's. If it cannot be read, RKE2's usual folders are the best guess.
func (r rke2) readContainerd(config string, defaults Dirs) Runtime {
	usual := r.usual()
	found, ok := readContainerd(config, defaults)
	if !ok || found.Fault != nil {
		fault := found.Fault
		found = usual
		found.Fault = fault
	}
	if usual.hasConfDir() {
		found.evidence = onDisk
	}
	if files.SamePath(found.Conf, usual.Conf) {
		found.From = r.from
	}
	if r.fault != nil {
		found.Fault = files.FaultOf(r.fault)
	}
	if r.hasUsersConfig {
		found.hasUsersConfig = true
	}
	found.ProgramDir = usual.Bin
	return found
}
