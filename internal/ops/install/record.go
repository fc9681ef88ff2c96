package install

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const recordFormat = 1

// Record is what was last applied. The node cannot tell where we have written, and an operator may break or
// delete the settings file. Only install and the watcher write the record, and they hold the [Lock] for that.
type Record struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	// ConfDirs are the folders that may have a config of ours. The first is the one in use.
	ConfDirs []string `json:"confDirs,omitempty"`
	// Binaries are the paths of the copies of the wrapper.
	Binaries []string `json:"binaries,omitempty"`
	// Pod is what the chart's last pod asked for. It is zero if none has run.
	Pod PodValues `json:"pod,omitzero"`
}

// RecordPath returns where the record is.
func RecordPath(m Machine) string { return filepath.Join(m.SettingsDir(), "applied.json") }

// LoadRecord reads the record. With an error it returns the zero Record.
func LoadRecord(m Machine) (Record, error) {
	path := RecordPath(m)
	data, err := files.ReadTrusted(path, netconf.MaxFileSize)
	if err != nil {
		return Record{}, err
	}
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return Record{}, fmt.Errorf("%s: %w", path, err)
	}
	if r.Format != recordFormat {
		return Record{}, fmt.Errorf("%s: this release reads only format %d", path, recordFormat)
	}
	if _, err := r.Settings.Check(); err != nil {
		return Record{}, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// encode returns the content of the record's file.
func (r Record) encode() []byte {
	r.Format = recordFormat
	data, _ := json.MarshalIndent(r, "", "  ") // A plain value always encodes.
	return append(data, '\n')
}

// binDirs returns the folders of the recorded binaries.
func (r Record) binDirs() []string {
	var dirs []string
	for _, path := range r.Binaries {
		dirs = append(dirs, filepath.Dir(path))
	}
	return uniquePaths(dirs)
}

// Correct returns the detected runtime, but with the recorded folders if the runtime's config cannot be read. The
// runtime goes on with what it has read before, while the detected folders are then only a guess.
func (r Record) Correct(detected containerd.Runtime, given containerd.Dirs) containerd.Runtime {
	if detected.Fault == nil {
		return detected
	}
	return r.overrule(detected, given)
}

// overrule returns the runtime with the recorded folders in the place of those that were not given.
func (r Record) overrule(runtime containerd.Runtime, given containerd.Dirs) containerd.Runtime {
	if len(r.ConfDirs) > 0 && given.Conf == "" {
		runtime.Conf = r.ConfDirs[0]
		runtime.From = "the record of what was last applied"
		runtime.Rivals = ""
		runtime.Others = ""
	}
	if dirs := r.binDirs(); len(dirs) > 0 && given.Bin == "" {
		runtime.Bin = dirs[0]
		// The others may be long out of use, and an ordinary user may have made one anew.
		runtime.OtherBins = slices.DeleteFunc(dirs[1:], func(dir string) bool { return !admin.OwnsFile(dir) })
	}
	return runtime
}

// recordSteps returns the step that records the settings and the paths that a plan is about to write, if any is needed.
func (in *Installer) recordSteps(s Status, binaries []string) []Step {
	if in.Self == nil {
		return nil
	}
	r := in.Record
	r.Settings = in.Settings
	if len(binaries) > 0 {
		r.ConfDirs = uniqueFolders([]string{s.Runtime.Conf}, r.ConfDirs)
		r.Binaries = uniquePaths(binaries, in.stillRecorded(s.Runtime))
	}
	hasFormerFolders := len(r.ConfDirs) > 1
	if r.isSaved(in.Machine) && !hasFormerFolders {
		return nil
	}
	step := in.recordStep(r)
	// A config that is there must be looked after in any case. A new one could be lost in a folder that nothing names.
	saved, _ := LoadRecord(in.Machine) // A record that cannot be read names no folder.
	wouldBeLost := s.State == CanWrap && s.Ours.Path == "" && !hasPath(saved.ConfDirs, s.Runtime.Conf)
	step.ifFailed = func() ([]Step, bool) { return nil, !wouldBeLost }
	return []Step{step}
}

// stillRecorded returns the recorded binaries whose folders still count, or are absent, as during an upgrade.
func (in *Installer) stillRecorded(runtime containerd.Runtime) []string {
	dirs := in.binDirs(runtime)
	var paths []string
	for _, path := range in.Record.Binaries {
		if dir := filepath.Dir(path); hasPath(dirs, dir) || !exists(dir) {
			paths = append(paths, path)
		}
	}
	return paths
}

// recordStep saves r. It leaves out each former folder from which our config has gone by then.
func (in *Installer) recordStep(r Record) Step {
	return newStep("write "+RecordPath(in.Machine), func() error {
		var dirs []string
		for i, dir := range r.ConfDirs {
			if i == 0 || len(in.configsIn(dir)) > 0 {
				dirs = append(dirs, dir)
			}
		}
		r.ConfDirs = dirs
		in.Record = r
		return store(RecordPath(in.Machine), r.encode())
	})
}

// isSaved reports whether the record's file says just what r does.
func (r Record) isSaved(m Machine) bool {
	data, err := files.ReadTrusted(RecordPath(m), netconf.MaxFileSize)
	return err == nil && jsonobj.Equal(data, r.encode())
}
