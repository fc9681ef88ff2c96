package survey

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

const (
	// tailSize is how much of the end of a log is read.
	tailSize = 64 << 10
	// maxQuote leaves room for the rest of a finding in a probe's event.
	maxQuote = 240
)

// DaemonLog is a daemon's log, and what it says. Its Text is one printable line.
type DaemonLog struct {
	Path     string
	Modified time.Time
	profile.LogEntry
}

// Compare puts an error after any other text, and then goes by the time.
func (l DaemonLog) Compare(other DaemonLog) int {
	switch {
	case l.IsError == other.IsError:
		return l.At.Compare(other.At)
	case l.IsError:
		return 1
	}
	return -1
}

// readDaemonLog returns a zero log if the daemon has none. One that cannot be read has only its path.
func (s *Surveyor) readDaemonLog(d profile.Daemon, binDir string) DaemonLog {
	var logs []DaemonLog
	var newest time.Time
	for _, path := range s.logPaths(d, binDir) {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && isAdministrators(path) {
			logs = append(logs, DaemonLog{Path: path, Modified: info.ModTime()})
			if info.ModTime().After(newest) {
				newest = info.ModTime()
			}
		}
	}
	// A much older file is from an earlier start, or from another way of running the daemon.
	logs = slices.DeleteFunc(logs, func(l DaemonLog) bool { return newest.Sub(l.Modified) > time.Minute })
	if len(logs) == 0 {
		return DaemonLog{}
	}
	for i := range logs {
		l := &logs[i]
		l.LogEntry = profile.LastError(readTail(l.Path), time.Now())
		if l.Text = text.OneLine(l.Text, maxQuote); l.Text != "" {
			l.At = cmp.Or(l.At, l.Modified)
		}
	}
	return slices.MaxFunc(logs, DaemonLog.Compare)
}

// isAdministrators also asks about the two folders above the file. An ordinary
// user may make those, and could lead us to a file that they cannot read.
func isAdministrators(path string) bool {
	isSafe := func(dir string) bool { return admin.OwnsFile(dir) && (!files.IsLink(dir) || admin.ControlsLink(dir)) }
	return admin.OwnsFile(path) && isSafe(filepath.Dir(path)) && isSafe(filepath.Dir(filepath.Dir(path)))
}

func (s *Surveyor) logPaths(d profile.Daemon, binDir string) (paths []string) {
	if d.RKE2Log != "" {
		paths = append(paths, filepath.Join(binDir, profile.RKE2LogDir, d.RKE2Log))
	}
	if d.ServiceLog != "" {
		name := filepath.Join(s.Machine.Path(profile.CalicoLogDir), d.ServiceLog)
		paths = append(paths, name+".log", name+".err.log")
	}
	root := s.Machine.Path(profile.PodLogDir)
	for _, pod := range namesIn(root) {
		if !d.OwnsPodLogs(pod) {
			continue
		}
		for _, container := range namesIn(filepath.Join(root, pod)) {
			if d.Container == "" || container == d.Container {
				paths = append(paths, latestContainerLog(filepath.Join(root, pod, container)))
			}
		}
	}
	return paths
}

// latestContainerLog goes by the restart count, which is the file's name.
func latestContainerLog(dir string) string {
	latest := 0
	for _, name := range namesIn(dir) {
		if restarts, err := strconv.Atoi(strings.TrimSuffix(name, ".log")); err == nil {
			latest = max(latest, restarts)
		}
	}
	return filepath.Join(dir, strconv.Itoa(latest)+".log")
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // the folder may be absent
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// readTail returns the last whole lines of a file, or "" if it is locked or gone.
func readTail(path string) string {
	f, err := textfile.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return ""
	}
	from := max(size-tailSize, 0)
	data, _ := io.ReadAll(io.NewSectionReader(f, from, size-from))
	if from == 0 {
		return string(data)
	}
	_, whole, _ := strings.Cut(string(data), "\n")
	return whole
}
