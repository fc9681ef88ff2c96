package containerd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// maxImports ends a chain of imports that has gone wrong.
const maxImports = 256

// containerdFile is what hnsgate needs of containerd's config.toml.
type containerdFile struct {
	Version int
	Imports []string
	GRPC    struct{ Address string }
	Plugins struct {
		// From version 4 on, the address is in this section.
		GRPC struct{ Address string } `toml:"io.containerd.server.v1.grpc"`
		V1   struct{ CNI cniSection } `toml:"cri"`
		V2   struct{ CNI cniSection } `toml:"io.containerd.grpc.v1.cri"`
		V3   struct{ CNI cniSection } `toml:"io.containerd.cri.v1.runtime"`
	}

	// isUsers is set if the file belongs to an ordinary user.
	isUsers bool
}

// sections returns the CNI sections of all versions, from the oldest on.
func (f containerdFile) sections() []cniSection {
	return []cniSection{f.Plugins.V1.CNI, f.Plugins.V2.CNI, f.Plugins.V3.CNI}
}

// sectionsInForce leaves out those of earlier versions than the file's own, which containerd ignores.
func (f containerdFile) sectionsInForce() []cniSection {
	switch {
	case f.Version <= 1:
		return f.sections()
	case f.Version == 2:
		return f.sections()[1:]
	default:
		return f.sections()[2:]
	}
}

type cniSection struct {
	ConfDir    string   `toml:"conf_dir"`
	BinDir     *string  `toml:"bin_dir"`
	BinDirs    []string `toml:"bin_dirs"`
	MaxConfNum *int     `toml:"max_conf_num"`
}

// binDirs returns the bin folders that the section names.
func (s cniSection) binDirs() []string {
	var dirs []string
	if s.BinDir != nil {
		dirs = append(dirs, *s.BinDir)
	}
	dirs = append(dirs, s.BinDirs...)
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

// replacesDefaultBin reports whether the section sets each key that a file of this version has for
// the bin folder. Some release of containerd takes the default for a key that is left out.
func (s cniSection) replacesDefaultBin(version int) bool {
	switch {
	case version < 3:
		return s.BinDir != nil && *s.BinDir != ""
	case version == 3:
		return s.BinDir != nil && len(s.BinDirs) > 0
	default:
		return len(s.BinDirs) > 0
	}
}

// readContainerd returns the runtime that a config and its imports describe. Each file overrules
// those before it, as in containerd 2. ok is false if there is no such config.
func readContainerd(path string, defaults Dirs) (r Runtime, ok bool) {
	config := mergedConfig{
		runtime: Runtime{
			Dirs:       defaults,
			From:       "containerd's default, as " + path + " names none",
			MaxConfigs: 1,
			evidence:   onDisk,
		},
	}
	queue := []string{path}
	for i := 0; i < len(queue) && i < maxImports; i++ {
		file, err := loadContainerdFile(queue[i])
		if i == 0 && errors.Is(err, fs.ErrNotExist) {
			return Runtime{}, false
		}
		if err != nil {
			config.runtime.Fault = files.FaultOf(err)
			break
		}
		config.add(queue[i], file)
		for _, imported := range resolveImports(queue[i], file.Imports) {
			if !slices.Contains(queue, imported) {
				queue = append(queue, imported)
			}
		}
	}

	if !config.replacesDefaultBin || len(config.bins) == 0 {
		config.bins = append(config.bins, defaults.Bin)
	}
	config.runtime.setBinDirs(config.bins)
	return config.runtime, true
}

// mergedConfig is what the files that have been read so far say together.
type mergedConfig struct {
	runtime Runtime
	// bins are all bin folders that the files name, with those of the latest first.
	bins               []string
	replacesDefaultBin bool
}

func (m *mergedConfig) add(path string, file containerdFile) {
	if file.isUsers {
		m.runtime.hasUsersConfig = true
	}
	if address := cmp.Or(file.Plugins.GRPC.Address, file.GRPC.Address); address != "" {
		m.runtime.Endpoint = endpointOf(address)
	}
	for _, s := range file.sectionsInForce() {
		if s.ConfDir != "" {
			m.runtime.Conf = s.ConfDir
			m.runtime.From = "conf_dir in " + path
		}
		if s.MaxConfNum != nil {
			m.runtime.MaxConfigs = *s.MaxConfNum
		}
		if s.replacesDefaultBin(file.Version) {
			m.replacesDefaultBin = true
		}
	}
	// Some releases also read an earlier version's section, and a wrapper too many does no harm.
	for _, s := range file.sections() {
		m.bins = append(s.binDirs(), m.bins...)
	}
}

func loadContainerdFile(path string) (containerdFile, error) {
	data, isUsers, err := readWithOwner(path)
	if err != nil {
		return containerdFile{}, err
	}
	text, _ := textfile.Decode(data) // How the file was saved does not matter here.
	var file containerdFile
	if err := toml.Unmarshal(text, &file); err != nil {
		return containerdFile{}, &fs.PathError{Op: "parse", Path: path, Err: withLine(err)}
	}
	file.isUsers = isUsers
	return file, nil
}

// withLine adds the line to an error of the TOML parser, if that knows it.
func withLine(err error) error {
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := at.Position()
	return fmt.Errorf("line %d: %w", line, err)
}

// resolveImports returns the files that the config at parent imports.
func resolveImports(parent string, imports []string) []string {
	var paths []string
	for _, path := range imports {
		path = filepath.Clean(path)
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(parent), path)
		}
		if !strings.Contains(path, "*") {
			paths = append(paths, path)
			continue
		}
		matches, _ := filepath.Glob(path) // containerd does not start with a bad pattern.
		paths = append(paths, matches...)
	}
	return paths
}

// endpointOf turns the address that containerd listens on into the URL that crictl takes.
func endpointOf(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	if slashed := strings.ReplaceAll(address, `\`, "/"); strings.HasPrefix(slashed, "//./pipe/") {
		return "npipe://" + slashed
	}
	return "unix://" + address
}
