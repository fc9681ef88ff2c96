package daemon

import (
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const (
	// A daemon is in a crash loop if loopStarts of its processes have ended in an error within loopSpan.
	loopStarts = 3
	loopSpan   = 5 * time.Minute
	// StableAfter is longer than a start takes that is going to fail. A start that lasts so long ends a crash loop.
	StableAfter = 2 * time.Minute
	// restartGap is longer than any service manager waits before a restart. kubelet waits up to five minutes.
	restartGap = 6 * time.Minute
)

// Log is what a daemon's log says. If the log cannot be read, only File is set.
type Log struct {
	File
	// Text is an error or the last lines. It is one printable line, without secrets.
	Text    string
	At      time.Time
	IsError bool
	// IsRepeated is whether the running process has logged this error for a minute, and still does.
	IsRepeated bool `json:",omitzero"`
	// Warning is the line before the error, if that is a warning.
	Warning string `json:",omitzero"`
	// Others are the latest errors of other kinds that the running process has logged, the newest first.
	// The last error is often a routine one, which follows the cause.
	Others []OtherError `json:",omitzero"`
}

// OtherError is one of [Log.Others].
type OtherError struct {
	Text string
	At   time.Time
}

// Compare orders logs by how much they explain: an error comes after any other text, and a later one after an earlier.
func (l Log) Compare(other Log) int {
	switch {
	case l.IsError == other.IsError:
		return l.At.Compare(other.At)
	case l.IsError:
		return 1
	}
	return -1
}

// Kinds returns the kinds of the errors that l quotes. The result stays the same while a daemon repeats them.
func (l Log) Kinds() string {
	kinds := []string{kindOf(l.Text)}
	for _, other := range l.Others {
		kinds = append(kinds, kindOf(other.Text))
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " | ")
}

// kindOf returns an error without the words that say which object it is about, such as an address or namespace/name.
func kindOf(message string) string {
	words := strings.Fields(text.WithoutNumbers(message))
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(word, "/") })
	return strings.Join(words, " ")
}

// Read returns what is worth quoting from the daemon's logs, and whether they show a crash loop. logs are the
// newest first, and running are its processes. For a step of the start-up, running may have other processes too.
func (d Daemon) Read(logs []File, running []process.Process, clock volatile.Clock) (log Log, crashLoops bool) {
	if len(logs) == 0 {
		return Log{}, false
	}
	runs := readRuns(logs)
	if len(runs) == 0 {
		return Log{File: logs[0]}, false
	}
	log = d.toQuote(runs, running)
	log.IsRepeated = log.IsRepeated && d.StaysRunning()
	log.Text = quote(log.Text, maxQuote)
	log.Warning = quote(log.Warning, maxQuote)
	return log, d.isInCrashLoop(runs, running, clock)
}

// isRunning reports whether a process of the daemon is running. Of a step of the start-up only the log says which
// process that is, and Windows soon gives its ID to another.
func (d Daemon) isRunning(newest run, running []process.Process) bool {
	if d.StaysRunning() {
		return len(running) > 0
	}
	return newest.isOfOneOf(slices.DeleteFunc(slices.Clone(running), newest.endedBefore))
}

// mayBeStarting reports whether a step of the start-up may be under way, although no process shows that.
// It may be a script, whose process we cannot tell from others. Felix starts only once the start-up has succeeded.
func (d Daemon) mayBeStarting(newest run, running []process.Process) bool {
	hasJustLogged := time.Since(newest.last().at) < StableAfter
	hasSucceeded := slices.ContainsFunc(felix.Among(running), newest.endedBefore)
	return !d.StaysRunning() && hasJustLogged && !hasSucceeded
}

// isInCrashLoop reports whether several of the runs have just ended in an error. They are the newest first.
func (d Daemon) isInCrashLoop(runs []run, running []process.Process, clock volatile.Clock) bool {
	stepHasSucceeded := !d.StaysRunning() && !runs[0].endingError().IsError
	if stepHasSucceeded {
		return false
	}
	var failures []time.Time
	for _, r := range runs {
		end := r.endingError()
		if !end.IsError || r.isOfOneOf(running) {
			continue
		}
		if clock.InThisBoot(end.At) && time.Since(end.At) <= loopSpan {
			failures = append(failures, end.At)
		}
	}
	return len(failures) >= loopStarts && time.Since(failures[0]) < StableAfter
}
