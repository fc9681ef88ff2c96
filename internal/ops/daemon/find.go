package daemon

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// maxFiles is how many of a daemon's newest log files are read. klog has up to four for each start.
const maxFiles = 12

// File is a log file that only administrators control.
type File struct {
	Path     string
	Modified time.Time
}

// NamedLogs returns the files that the daemon's processes and services say that they write, the newest first.
func (d Daemon) NamedLogs(running []process.Process, registered []services.Service) []File {
	var paths []string
	add := func(args []string, dir string, logs []string) {
		at := func(path string) string {
			if path != "" && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0]) {
				return filepath.Join(cmp.Or(dir, filepath.Dir(args[0])), path)
			}
			return path
		}
		for _, path := range append(logs, services.Flag(args, "log-file")) {
			paths = append(paths, at(path))
		}
		if folder := at(services.Flag(args, "log-dir")); folder != "" {
			paths = append(paths, matching(folder, d.Agent.Process+"*.log*")...)
		}
	}
	for _, p := range running {
		add(p.Args, p.Dir, nil)
	}
	for _, s := range registered {
		add(s.Args, s.Dir, slices.Clone(s.Logs))
	}
	return newest(paths)
}

// UsualLogs returns the files in the usual places, the newest first. fromRoot completes a path from the root.
func (d Daemon) UsualLogs(binDir string, fromRoot func(string) string) []File {
	var paths []string
	for _, pattern := range d.Logs {
		dir, name := path.Split(pattern)
		if path.IsAbs(dir) {
			paths = append(paths, matching(fromRoot(dir), name)...)
		} else {
			paths = append(paths, matching(filepath.Join(binDir, dir), name)...)
		}
	}
	for _, pod := range matching(fromRoot(podLogs), "*_"+d.Pod+"*") {
		if !d.ownsPod(filepath.Base(pod)) {
			continue
		}
		for _, container := range matching(pod, d.Containers...) {
			paths = append(paths, matching(container, "*.log")...)
		}
	}
	return newest(paths)
}

// platformWords are what a DaemonSet's name may have after the daemon's, followed by the pod's random suffix.
var platformWords = regexp.MustCompile(`^(-(ds|win|windows|hpc|hostprocess|[a-z]*\d[a-z\d]*))*(-[a-z\d]{1,5})?$`)

// ownsPod goes by the name of a pod's log folder. Outside these namespaces a tenant could choose that.
func (d Daemon) ownsPod(folder string) bool {
	namespace, rest, _ := strings.Cut(folder, "_")
	pod, _, _ := strings.Cut(rest, "_")
	suffix, ok := strings.CutPrefix(pod, d.Pod)
	return ok && platformWords.MatchString(suffix) &&
		slices.Contains([]string{"kube-system", "kube-flannel", "calico-system"}, namespace)
}

// matching returns what is in dir and fits one of the patterns. The folder may be absent.
func matching(dir string, patterns ...string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		fits := func(pattern string) bool {
			ok, _ := path.Match(pattern, e.Name()) // ours are valid
			return ok
		}
		if slices.ContainsFunc(patterns, fits) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

func newest(paths []string) (found []File) {
	var all []File
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			all = append(all, File{files.Abs(path), info.ModTime()})
		}
	}
	// Of a pod's files that have the same time, the one with the higher number is the newer.
	slices.SortFunc(all, func(a, b File) int {
		return cmp.Or(b.Modified.Compare(a.Modified), len(b.Path)-len(a.Path), strings.Compare(b.Path, a.Path))
	})
	for _, f := range all {
		if len(found) < maxFiles && isAdministrators(f.Path) {
			found = append(found, f)
		}
	}
	return found
}

// isAdministrators also asks about the two folders above the file. An ordinary
// user may make those, and could lead us to a file that they cannot read.
func isAdministrators(path string) bool {
	isSafe := func(dir string) bool { return admin.OwnsFile(dir) && (!files.IsLink(dir) || admin.ControlsLink(dir)) }
	return admin.OwnsFile(path) && isSafe(filepath.Dir(path)) && isSafe(filepath.Dir(filepath.Dir(path)))
}
