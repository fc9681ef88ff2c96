package install

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/ops/containerd"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// This file finds the folders that the record lacks. A node that has just been upgraded has no record, and one that
// was rolled back for a while has an old one.

// loggedWrite matches the log's line for a step that has written a file, and captures the path.
var loggedWrite = regexp.MustCompile(`^(?:done: )?(?:write|replace) (.+?)(?:, with \{.*)?$`)

// recordInLog returns the folders and binaries that the log says we have written, with the latest first.
func (in *Installer) recordInLog() Record {
	events, _ := eventlog.Read(in.Machine.DefaultLog()) // Without a log, there is nothing to learn from it.
	var r Record
	for _, event := range slices.Backward(events) {
		if event.Msg != eventlog.Reconciled {
			continue
		}
		match := loggedWrite.FindStringSubmatch(event.Seen)
		if match == nil {
			continue
		}
		path := match[1]
		isWrapper := filepath.Base(path) == in.Profile.InstallAs+exe && !files.SamePath(path, in.serviceProgram())
		switch {
		case confdir.IsOwn(path):
			r.ConfDirs = uniquePaths(r.ConfDirs, []string{filepath.Dir(path)})
		case isWrapper:
			r.Binaries = uniquePaths(r.Binaries, []string{path})
		}
	}
	return r
}

// recoverRecord records each folder that has a config of ours, of those that the log names or a runtime might use.
// The log outlives uninstall, so its binaries count only if there is such a config that the record lacks.
func (in *Installer) recoverRecord() {
	logged := in.recordInLog()
	detected := in.Detect(containerd.Dirs{})
	var unrecorded []string
	for _, dir := range uniqueFolders(logged.ConfDirs, []string{detected.Conf}, detected.OtherConfs) {
		if !hasFolder(in.Record.ConfDirs, dir) && len(in.configsIn(dir)) > 0 {
			unrecorded = append(unrecorded, dir)
		}
	}
	if len(unrecorded) == 0 {
		return
	}
	// What the record lacks was written after it, and so comes first.
	in.Record.ConfDirs = slices.Concat(unrecorded, in.Record.ConfDirs)
	in.Record.Binaries = uniquePaths(logged.Binaries, in.Record.Binaries)
}

// dirsInBrokenSettings returns the folders that a broken settings file still shows, and the given ones where it does
// not. Most such files are one edit away from a valid one.
func (in *Installer) dirsInBrokenSettings(given containerd.Dirs) containerd.Dirs {
	data, err := files.ReadTrusted(SettingsPath(in.Machine), netconf.MaxFileSize)
	if err != nil {
		return given
	}
	data, _ = textfile.Decode(data)
	dirs := given
	if dir := pathIn(data, "confDir"); dir != "" {
		dirs.Conf = dir
	}
	if dir := pathIn(data, "binDir"); dir != "" {
		dirs.Bin = dir
	}
	return dirs
}

// pathIn returns the value of key in a text that is almost JSON, or "" if that is no whole path.
func pathIn(data []byte, key string) string {
	match := regexp.MustCompile(`(?i)"` + key + `"\s*:\s*("[^"]*")`).FindSubmatch(data)
	if match == nil || checkTexts(match[1]) != nil {
		return ""
	}
	var path string
	if err := json.Unmarshal(match[1], &path); err != nil || !isWholePath(path) {
		return ""
	}
	return path
}
