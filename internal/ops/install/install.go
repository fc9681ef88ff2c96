// Package install keeps the operator's settings, and makes the node match them.
//
// It first names the node's [State], then plans from that, and acts last. Each step of a plan leaves the node with a
// working CNI, so a run may be killed anywhere, and the next run plans what is left.
package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/services"
)

// Machine is what an installer needs of the node, beside its files.
type Machine interface {
	SettingsDir() string
	StateDir() string
	DefaultLog() string
	VolatileText(name string) string
	CanStart(ctx context.Context, path string) error
}

// Installer plans changes to one node. Making a plan changes neither the node nor the installer.
type Installer struct {
	Machine Machine
	Profile profile.Profile
	Detect  func(given containerd.Dirs) containerd.Runtime
	// Service is nil on a system without services.
	Service services.Controller
	// Self is nil for a caller that only asks what a plan would do to the config.
	Self *Program

	Stored
	Runtime containerd.Runtime

	// sourceLostAt is when the watcher first missed a usable source. It is zero while there is one.
	sourceLostAt time.Time
}

// Use makes later plans follow these settings, and detects the runtime again.
func (in *Installer) Use(s Settings) {
	runtime := in.Record.Correct(in.Detect(s.Dirs()), s.Dirs())
	// A config.toml that cannot be read is no sign that max_conf_num has been put right.
	if runtime.Fault != nil && in.Runtime.AttachesTwice() && files.SamePath(runtime.Conf, in.Runtime.Conf) {
		runtime.MaxConfigs = in.Runtime.MaxConfigs
	}
	in.Settings = s
	in.Runtime = runtime
}

// ConfDirs returns every folder that may have a config of ours, with the runtime's first.
func (in *Installer) ConfDirs() []string {
	return uniqueFolders([]string{in.Runtime.Conf}, in.Record.ConfDirs)
}

// ownPaths returns the paths that our config may have in the runtime's folder, each with a suffix.
func (in *Installer) ownPaths(suffix string) []string {
	var paths []string
	for _, name := range confdir.OwnNames {
		paths = append(paths, filepath.Join(in.Runtime.Conf, name+suffix))
	}
	return paths
}

// uniquePaths joins lists of paths, and keeps only the first mention of each.
func uniquePaths(lists ...[]string) []string {
	var unique []string
	for _, path := range slices.Concat(lists...) {
		if !hasPath(unique, path) {
			unique = append(unique, path)
		}
	}
	return unique
}

func hasPath(paths []string, path string) bool {
	return slices.ContainsFunc(paths, func(other string) bool { return files.SamePath(other, path) })
}

// uniqueFolders is [uniquePaths] for config folders. Through a link, one of those can have two names.
func uniqueFolders(lists ...[]string) []string {
	var unique []string
	for _, dir := range slices.Concat(lists...) {
		if !hasFolder(unique, dir) {
			unique = append(unique, dir)
		}
	}
	return unique
}

func hasFolder(dirs []string, dir string) bool {
	return slices.ContainsFunc(dirs, func(other string) bool { return isSameFolder(other, dir) })
}

func isSameFolder(a, b string) bool {
	if files.SamePath(a, b) {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// refusal is why nothing was installed or removed.
type refusal struct {
	reason string
	remedy string
}

func refuse(reason, remedy string) error { return &refusal{reason: reason, remedy: remedy} }

func (r *refusal) Error() string { return r.reason + ": " + r.remedy }
