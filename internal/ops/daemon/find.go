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
	for _, p := range running {
		paths = append(paths, d.logsInFlags(p.Args, p.Dir)...)
	}
	for _, s := range registered {
		paths = append(paths, d.logsInFlags(s.Args, s.Dir)...)
		for _, log := range s.Logs {
			paths = append(paths, resolve(log, s.Args, s.Dir))
		}
	}
	return newest(paths)
}

// logsInFlags returns the paths that klog's flags name, in the command line of a program that runs in dir.
func (d Daemon) logsInFlags(args []string, dir string) []string {
	var paths []string
	if file := services.Flag(args, "log-file"); file != "" {
		paths = append(paths, resolve(file, args, dir))
	}
	if folder := services.Flag(args, "log-dir"); folder != "" {
		paths = append(paths, matching(resolve(folder, args, dir), d.Agent.Process+"*.log*")...)
	}
	return paths
}

// resolve completes a relative path with a program's current folder or, if that is unknown, with the program's own.
func resolve(path string, args []string, dir string) string {
	isRelative := path != "" && filepath.VolumeName(path) == "" && !os.IsPathSeparator(path[0])
	if !isRelative {
		return path
	}
	return filepath.Join(cmp.Or(dir, filepath.Dir(args[0])), path)
}

// UsualLogs returns the files in the usual places, the newest first. fromRoot completes a path from the root.
func (d Daemon) UsualLogs(binDir string, fromRoot func(string) string) []File {
	var paths []string
	for _, pattern := range d.Logs {
		dir, name := path.Split(pattern)
		if path.IsAbs(dir) {
			dir = fromRoot(dir)
		} else {
			dir = filepath.Join(binDir, dir)
		}
		paths = append(paths, matching(dir, name)...)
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

// systemNamespaces are those of the daemons' pods. In any other, a tenant could give a pod a daemon's name.
var systemNamespaces = []string{"kube-system", "kube-flannel", "calico-system"}

// platformWords matches what a pod's name may have after the daemon's: words for a platform, and a random suffix.
var platformWords = regexp.MustCompile(`^(-(ds|win|windows|hpc|hostprocess|[a-z]*\d[a-z\d]*))*(-[a-z\d]{1,5})?$`)

// ownsPod reports whether the log folder with this name is that of one of the daemon's pods.
func (d Daemon) ownsPod(folder string) bool {
	namespace, rest, _ := strings.Cut(folder, "_")
	if !slices.Contains(systemNamespaces, namespace) {
		return false
	}
	pod, _, _ := strings.Cut(rest, "_")
	suffix, hasName := strings.CutPrefix(pod, d.Pod)
	return hasName && platformWords.MatchString(suffix)
}

// matching returns the paths of what is in dir and fits one of the patterns.
func matching(dir string, patterns ...string) []string {
	entries, _ := os.ReadDir(dir) // Most of the usual folders are absent on any one node.
	var paths []string
	for _, e := range entries {
		fits := func(pattern string) bool {
			ok, _ := path.Match(pattern, e.Name()) // Only an invalid pattern is an error, and ours are valid.
			return ok
		}
		if slices.ContainsFunc(patterns, fits) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// newest returns up to maxFiles of these paths that are plain files and safe to read, the newest first.
func newest(paths []string) []File {
	slices.Sort(paths)
	var all []File
	for _, path := range slices.Compact(paths) {
		info, err := os.Lstat(path)
		if err == nil && info.Mode().IsRegular() {
			all = append(all, File{Path: files.Abs(path), Modified: info.ModTime()})
		}
	}
	slices.SortFunc(all, newerFirst)
	var found []File
	for _, f := range all {
		if len(found) == maxFiles {
			break
		}
		if belongsToAdministrators(f.Path) {
			found = append(found, f)
		}
	}
	return found
}

func newerFirst(a, b File) int {
	if !a.Modified.Equal(b.Modified) {
		return b.Modified.Compare(a.Modified)
	}
	// Of a pod's files that have the same time, the one with the higher number is the newer.
	if len(a.Path) != len(b.Path) {
		return len(b.Path) - len(a.Path)
	}
	return strings.Compare(b.Path, a.Path)
}

// belongsToAdministrators reports whether they control the file and the two folders above it.
// An ordinary user may make those folders, and could lead us to a file that they cannot read.
func belongsToAdministrators(path string) bool {
	parent := filepath.Dir(path)
	return admin.OwnsFile(path) && isSafeFolder(parent) && isSafeFolder(filepath.Dir(parent))
}

func isSafeFolder(dir string) bool {
	if !admin.OwnsFile(dir) {
		return false
	}
	return !files.IsLink(dir) || admin.ControlsLink(dir)
}
