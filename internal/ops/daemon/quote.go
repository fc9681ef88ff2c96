package daemon

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

const (
	// maxQuote is far more than an error takes, and still only a part of a screen.
	maxQuote = 2000
	// Beside the last error of a running process, maxOthers more are quoted, each up to maxOtherQuote bytes.
	maxOthers     = 3
	maxOtherQuote = 600
	// After the error that ends it, a daemon may log up to lastWords lines, within the aftermath.
	lastWords = 10
	aftermath = 5 * time.Second
)

var (
	// podLog matches the path of a container's log, which is named by the number of its restarts.
	podLog = regexp.MustCompile(`[/\\]\d+\.log$`)
	// farewell matches a line of a daemon that is about to exit.
	farewell = regexp.MustCompile(`(?i)\b(stopping|exiting|shutting down|terminating|aborting)`)
)

// quote returns what a daemon has said as one printable line, without secrets.
func quote(said string, limit int) string {
	return text.OneLine(text.Redact(text.Printable(said)), limit)
}

// toQuote picks what says most about the daemon's state. The runs are the newest first.
// Of a process that has ended, an error counts only if its log ends in it.
func (d Daemon) toQuote(runs []run, running []process.Process) Log {
	newest := runs[0]
	isRunning := d.isRunning(newest, running)
	if isRunning {
		if log := newest.errorsSoFar(); log.IsError {
			return log
		}
	}
	if log := newest.endingError(); log.IsError {
		return log
	}
	isUnderWay := isRunning || d.mayBeStarting(newest, running)
	for _, earlier := range runs[1:] {
		// A process that has no error yet is likely to end as the one before it did.
		isPreviousTry := isUnderWay && newest[0].at.Sub(earlier.last().at) <= restartGap
		if !isPreviousTry && !earlier.mayBeStderrOf(newest) {
			continue
		}
		if log := earlier.endingError(); log.IsError {
			return log
		}
	}
	return newest.lastLines()
}

// mayBeStderrOf reports whether r may be the stderr of the script that logged other, in a file of its own.
func (r run) mayBeStderrOf(other run) bool {
	last := r.last()
	if last.pid != "" || podLog.MatchString(last.file.Path) {
		return false
	}
	return other.last().at.Sub(last.at) <= time.Minute
}

// errorsSoFar returns the errors of a process that is still running, or a zero Log if it has logged none.
func (r run) errorsSoFar() Log {
	log := r.repeatedError()
	if !log.IsError {
		i, found := r.lastError()
		if !found {
			return Log{}
		}
		log = r.errorAt(i)
	}
	log.Others = r.errorsUnlike(log.Text)
	return log
}

// repeatedError returns an error that has come for a minute and is still coming, or a zero Log if there is none.
func (r run) repeatedError() Log {
	var log Log
	timesOf := map[string][]time.Time{}
	for i, l := range r {
		if !l.isError() || time.Since(l.at) > loopSpan {
			continue
		}
		gist := text.WithoutNumbers(l.text)
		timesOf[gist] = append(timesOf[gist], l.at)
		if isStillRepeating(timesOf[gist]) {
			log = r.errorAt(i)
			log.IsRepeated = true
		}
	}
	return log
}

// isStillRepeating reports whether an error that came at these times has lasted a minute, and is not overdue.
func isStillRepeating(times []time.Time) bool {
	last := times[len(times)-1]
	span := last.Sub(times[0])
	if len(times) < 3 || span < time.Minute {
		return false
	}
	usualPause := span / time.Duration(len(times)-1)
	return time.Since(last) <= max(2*usualPause, 30*time.Second)
}

// errorsUnlike returns the latest error of each of a few kinds, but not of the kind that is quoted already.
func (r run) errorsUnlike(quoted string) []OtherError {
	var others []OtherError
	isQuoted := map[string]bool{kindOf(quoted): true}
	for _, l := range slices.Backward(r) {
		if len(others) == maxOthers {
			break
		}
		if !l.isError() || isQuoted[kindOf(l.text)] {
			continue
		}
		isQuoted[kindOf(l.text)] = true
		others = append(others, OtherError{Text: quote(l.text, maxOtherQuote), At: l.at})
	}
	return others
}

// endingError returns the error in which the run ends, or a zero Log if it ends otherwise.
func (r run) endingError() Log {
	i, found := r.lastError()
	if !found || r.wentOnAfter(i) {
		return Log{}
	}
	linesAfter := len(r) - 1 - i
	if !r[i].isFatal() && (r.isOnlyInExcerpts() || linesAfter > lastWords) {
		return Log{}
	}
	return r.errorAt(i)
}

// wentOnAfter reports whether the process did more after this line than take its leave.
// Lines without a level do not count, since a stack trace has none.
func (r run) wentOnAfter(i int) bool {
	later := r[i+1:]
	if !slices.ContainsFunc(later, line.hasLevel) {
		return false
	}
	if r.last().at.Sub(r[i].at) > aftermath {
		return true
	}
	return !slices.ContainsFunc(later, func(l line) bool { return farewell.MatchString(l.text) })
}

// lastError returns the index of the run's last error, and whether it has one.
func (r run) lastError() (index int, found bool) {
	for i, l := range slices.Backward(r) {
		if l.isError() {
			return i, true
		}
	}
	return 0, false
}

// errorAt returns the line with this index as an error to quote.
func (r run) errorAt(i int) Log {
	log := Log{File: r[i].file, Text: r[i].text, At: r[i].at, IsError: true}
	if i > 0 && r[i-1].level == levelWarning {
		log.Warning = r[i-1].text
	}
	return log
}

// lastLines returns the end of the run as one text.
func (r run) lastLines() Log {
	const quoted = 3
	// One more line is redacted than is quoted, since it may name a secret that the next one has.
	var texts []string
	for _, l := range r[max(len(r)-quoted-1, 0):] {
		texts = append(texts, text.Printable(l.text))
	}
	texts = strings.Split(text.Redact(strings.Join(texts, "\n")), "\n")
	texts = texts[max(len(texts)-quoted, 0):]
	return Log{File: r.last().file, Text: strings.Join(texts, " | "), At: r.last().at}
}
