package containerd

import (
	"github.com/hnsgate/hnsgate/internal/gate"
)

// BinDirs returns every bin folder that the runtime's config names or defaults to, with Bin first.
// Releases of containerd differ in which of them they search, so any of them may be in use.
func (r Runtime) BinDirs() []string {
	return append([]string{r.Bin}, r.OtherBins...)
}

// BinDirsWith returns the bin folders that have one of these plugins. It is empty if none has.
func (r Runtime) BinDirsWith(plugins ...string) []string {
	var dirs []string
	for _, dir := range r.BinDirs() {
		if hasOneOf(dir, plugins) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func hasOneOf(dir string, plugins []string) bool {
	for _, name := range plugins {
		if _, err := gate.LocatePlugin(name, []string{dir}); err == nil {
			return true
		}
	}
	return false
}

// setBinDirs makes the first of dirs Bin, and keeps each of the others once.
func (r *Runtime) setBinDirs(dirs []string) {
	var unique []string
	for _, dir := range dirs {
		if !containsPath(unique, dir) {
			unique = append(unique, dir)
		}
	}
	r.Bin = unique[0]
	r.OtherBins = nil
	if len(unique) > 1 {
		r.OtherBins = unique[1:]
	}
}

// putPluginsFirst makes Bin a folder that has one of the plugins, if there is one.
func (r *Runtime) putPluginsFirst(plugins []string) {
	r.setBinDirs(append(r.BinDirsWith(plugins...), r.BinDirs()...))
}
