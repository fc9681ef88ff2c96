package daemon

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
)

// run is all that one process has logged, in whichever files, the oldest line first. It has at least one line.
type run []line

func (r run) last() line {
	return r[len(r)-1]
}

// isOfOneOf reports whether one of these processes has logged r.
func (r run) isOfOneOf(processes []process.Process) bool {
	return slices.ContainsFunc(processes, func(p process.Process) bool { return strconv.Itoa(p.PID) == r.last().pid })
}

// endedBefore reports whether p was started after the run's last line.
func (r run) endedBefore(p process.Process) bool {
	return p.Started.After(r.last().at)
}

// excerpt matches the files into which klog copies only its errors or warnings.
// Such a file ends in an error whatever happened next.
var excerpt = regexp.MustCompile(`\.(ERROR|WARNING)\b`)

// isOnlyInExcerpts reports whether the run lacks its routine lines, because only klog's excerpts are left.
func (r run) isOnlyInExcerpts() bool {
	return !slices.ContainsFunc(r, func(l line) bool { return !excerpt.MatchString(l.file.Path) })
}

// readRuns returns a run for each process, the newest first. Several processes may share a file,
// and one may have several. logs are the newest first, and there is at least one.
func readRuns(logs []File) []run {
	lines := readLines(inReadingOrder(logs))
	slices.SortStableFunc(lines, func(a, b line) int { return a.at.Compare(b.at) })
	runs := groupByProcess(lines)
	// Of two runs that end at the same time, the one that began later is the newer.
	slices.Reverse(runs)
	slices.SortStableFunc(runs, func(a, b run) int { return b.last().at.Compare(a.last().at) })
	return runs
}

// inReadingOrder returns the files that are worth reading, the oldest first, and klog's excerpts after all others.
func inReadingOrder(logs []File) []File {
	var whole, excerpts []File
	for _, f := range slices.Backward(logs) {
		switch {
		case logs[0].Modified.Sub(f.Modified) > restartGap:
			// So old a file is from another way of running the daemon.
		case excerpt.MatchString(f.Path):
			excerpts = append(excerpts, f)
		default:
			whole = append(whole, f)
		}
	}
	return append(whole, excerpts...)
}

// readLines returns the lines at the end of these files. A line that several files have counts only in the first.
func readLines(logs []File) []line {
	var all []line
	firstFileOf := map[line]File{}
	for _, f := range logs {
		parsed := parseLines(readTail(f.Path), time.Now())
		completed := withOrigins(parsed, f)
		for i, l := range parsed {
			if _, isKnown := firstFileOf[l]; !isKnown {
				firstFileOf[l] = f
			}
			// Without a header, two lines may be the same by chance.
			isCopy := l.pid != "" && firstFileOf[l] != f
			if !isCopy {
				all = append(all, completed[i])
			}
		}
	}
	return all
}

// withOrigins returns the lines of one file, each with its file, its time and if possible its process.
// A line without a header goes with the one before it, or else with the first that has one.
func withOrigins(lines []line, f File) []line {
	var before line
	if i := slices.IndexFunc(lines, func(l line) bool { return l.pid != "" }); i >= 0 {
		before = lines[i]
	}
	var completed []line
	for _, l := range lines {
		l.file = f
		l.pid = cmp.Or(l.pid, before.pid)
		l.at = cmp.Or(l.at, before.at, f.Modified)
		completed = append(completed, l)
		before = l
	}
	return completed
}

// groupByProcess returns the runs in the order of their first lines. A file that names no process is one run.
func groupByProcess(lines []line) []run {
	var runs []run
	indexOf := map[string]int{}
	for _, l := range lines {
		writer := cmp.Or(l.pid, l.file.Path)
		i, isKnown := indexOf[writer]
		if !isKnown {
			i = len(runs)
			indexOf[writer] = i
			runs = append(runs, nil)
		}
		runs[i] = append(runs[i], l)
	}
	return runs
}
