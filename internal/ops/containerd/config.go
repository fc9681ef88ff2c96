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

	"github.com/hnsgate/hnsgate/internal/netconf"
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
		GRPC struct{ Address string } `toml:"io.containerd.server.v1.grpc"` // from version 4
		V1   struct{ CNI cniSection } `toml:"cri"`
		V2   struct{ CNI cniSection } `toml:"io.containerd.grpc.v1.cri"`
		V3   struct{ CNI cniSection } `toml:"io.containerd.cri.v1.runtime"`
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

// readContainerd reads a config and its imports, each overruling those before it, as
// containerd 2 does. ok is false if there is no such file.
func readContainerd(path string, defaults Dirs) (r Runtime, ok bool) {
	r = Runtime{Dirs: defaults, From: "containerd's default, as " + path + " names none", MaxConfigs: 1, evidence: onDisk}
	var bins []string
	usesDefaultBin := true
	for queue, i := []string{path}, 0; i < min(len(queue), maxImports); i++ {
		file, isForeign, err := loadContainerdFile(queue[i])
		if i == 0 && errors.Is(err, fs.ErrNotExist) {
			return Runtime{}, false
		} else if err != nil {
			r.Fault = files.FaultOf(err)
			break
		}
		r.hasForeignConfig = r.hasForeignConfig || isForeign
		r.Endpoint = cmp.Or(endpointOf(cmp.Or(file.Plugins.GRPC.Address, file.GRPC.Address)), r.Endpoint)
		// containerd migrates an older file's section, and ignores it in a newer file.
		sections := []cniSection{file.Plugins.V1.CNI, file.Plugins.V2.CNI, file.Plugins.V3.CNI}
		for _, s := range sections[min(max(file.Version, 1), len(sections))-1:] {
			if s.ConfDir != "" {
				r.Conf, r.From = s.ConfDir, "conf_dir in "+queue[i]
			}
			if s.replacesDefaultBin(file.Version) {
				usesDefaultBin = false
			}
			if s.MaxConfNum != nil {
				r.MaxConfigs = *s.MaxConfNum
			}
		}
		for _, s := range sections {
			bins = append(s.binDirs(), bins...)
		}
		for _, imported := range resolveImports(queue[i], file.Imports) {
			if !slices.Contains(queue, imported) {
				queue = append(queue, imported)
			}
		}
	}
	if usesDefaultBin || len(bins) == 0 {
		bins = append(bins, defaults.Bin)
	}
	r.setBinDirs(bins)
	return r, true
}

func loadContainerdFile(path string) (file containerdFile, isForeign bool, err error) {
	data, isForeign, err := readWithOwner(path, netconf.MaxFileSize)
	if err != nil {
		return file, isForeign, err
	}
	text, _ := textfile.Decode(data)
	if err = toml.Unmarshal(text, &file); err == nil {
		return file, isForeign, nil
	} else if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return file, isForeign, &fs.PathError{Op: "parse", Path: path, Err: err}
}

func resolveImports(parent string, imports []string) (paths []string) {
	for _, path := range imports {
		path = filepath.Clean(path)
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(parent), path)
		}
		matches := []string{path}
		if strings.Contains(path, "*") {
			matches, _ = filepath.Glob(path) // containerd does not start on a bad pattern
		}
		paths = append(paths, matches...)
	}
	return paths
}

// endpointOf turns the address that containerd listens on into the URL that crictl takes.
func endpointOf(address string) string {
	slashed := strings.ReplaceAll(address, `\`, "/")
	switch {
	case address == "" || strings.Contains(address, "://"):
		return address
	case strings.HasPrefix(slashed, "//./pipe/"):
		return "npipe://" + slashed
	}
	return "unix://" + address
}
