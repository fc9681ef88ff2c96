package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

const (
	// tailSize is how much of the end of a file is read. One start of Felix logs about 60 KiB.
	tailSize = 256 << 10
	// maxQuote is far more than an error takes, and still only a part of a screen.
	maxQuote = 2000
	// Beside the last error of a running process, so many others are quoted, each up to maxOtherQuote bytes.
	maxOthers     = 3
	maxOtherQuote = 600
	// restartGap is longer than any service manager waits before a restart. kubelet waits up to five minutes.
	restartGap = 6 * time.Minute
	// After the error that ends it, a daemon may log so many lines, for so long.
	lastWords = 10
	aftermath = 5 * time.Second

	// So many processes that end in an error within loopSpan are a crash loop, until one has lasted for [StableAfter].
	loopStarts = 3
	loopSpan   = 5 * time.Minute
	// StableAfter is longer than a start takes that is going to fail.
	StableAfter = 2 * time.Minute
)

// Log is what a daemon's log says. One that cannot be read has only its file.
type Log struct {
	File
	// Text is an error or the last lines. It is one printable line, without secrets.
	Text       string
	At         time.Time
	IsError    bool
	IsRepeated bool   `json:",omitzero"` // by the running process, for a minute and still
	Warning    string `json:",omitzero"` // one that came just before the error
	// Others are the latest errors of other kinds that the running process has logged, the newest first.
	// The last error is often a routine one, which follows the cause.
	Others []OtherError `json:",omitzero"`
}

// OtherError is one of [Log.Others].
type OtherError struct {
	Text string
	At   time.Time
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

// Compare puts an error after any other text, and then goes by the time.
func (l Log) Compare(other Log) int {
	switch {
	case l.IsError == other.IsError:
		return l.At.Compare(other.At)
	case l.IsError:
		return 1
	}
	return -1
}

// run is all that one process has logged, in whichever files, the oldest line first. It has at least one.
type run []line

func (r run) last() line { return r[len(r)-1] }

// Read returns what the logs say of the daemon's state. logs are the newest first, and running are its processes.
// For a step of the start-up, running may also have other processes.
func (d Daemon) Read(logs []File, running []process.Process, clock volatile.Clock) (log Log, crashLoops bool) {
	runs := readRuns(logs)
	if len(logs) == 0 {
		return Log{}, false
	} else if len(runs) == 0 {
		return Log{File: logs[0]}, false
	}
	var failures []time.Time
	for _, r := range runs {
		isRunning := r.isOfOneOf(running)
		if end := r.endingError(); end.IsError && !isRunning && clock.InThisBoot(end.At) && time.Since(end.At) <= loopSpan {
			failures = append(failures, end.At)
		}
	}
	hasSucceeded := !d.StaysRunning() && !runs[0].endingError().IsError
	log = toQuote(runs, d.isUnderWay(runs[0], running))
	log.IsRepeated = log.IsRepeated && d.StaysRunning()
	log.Text = quote(log.Text, maxQuote)
	log.Warning = quote(log.Warning, maxQuote)
	return log, len(failures) >= loopStarts && time.Since(failures[0]) < StableAfter && !hasSucceeded
}

// isUnderWay reports whether the daemon's newest start has not ended.
func (d Daemon) isUnderWay(newest run, running []process.Process) bool {
	if d.StaysRunning() {
		return len(running) > 0
	}
	// A step of the start-up may be a script, whose process we cannot tell from others.
	hasJustLogged := time.Since(newest.last().at) < StableAfter
	return hasJustLogged || newest.isOfOneOf(running)
}

// isOfOneOf reports whether one of these processes has logged r.
func (r run) isOfOneOf(processes []process.Process) bool {
	return slices.ContainsFunc(processes, func(p process.Process) bool { return fmt.Sprint(p.PID) == r.last().pid })
}

// quote returns what a daemon has said as one printable line, without secrets.
func quote(said string, limit int) string {
	return text.OneLine(text.Redact(text.Printable(said)), limit)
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

// toQuote picks from the newest run. Of a daemon that has ended, an error counts only if its log ends in it.
func toQuote(runs []run, isRunning bool) Log {
	newest := runs[0]
	if isRunning {
		log := newest.repeatedError()
		if !log.IsError {
			log = newest.errorAt(newest.lastError())
		}
		if log.IsError {
			log.Others = newest.errorsUnlike(log.Text)
			return log
		}
	}
	for i, r := range runs {
		age := newest.last().at.Sub(r.last().at)
		// A script's stderr may have a file of its own. A pod's files are numbered by its restarts.
		isStderr := r.last().pid == "" && age <= time.Minute && !podLog.MatchString(r.last().file.Path)
		// A process that has only just started is likely to end as the one before it did.
		if log := r.endingError(); log.IsError && (i == 0 || isStderr || isRunning && newest[0].at.Sub(r.last().at) <= restartGap) {
			return log
		}
	}
	return newest.lastLines()
}

var (
	podLog = regexp.MustCompile(`[/\\]\d+\.log$`)
	// klog also copies its errors and warnings into files of their own. Such a file ends in one whatever happened next.
	excerpt  = regexp.MustCompile(`\.(ERROR|WARNING)\b`)
	farewell = regexp.MustCompile(`(?i)\b(stopping|exiting|shutting down|terminating|aborting)`)
)

// readRuns returns one for each process, the newest first. Several may share a file, and one may have several.
func readRuns(logs []File) (runs []run) {
	var all []line
	firstIn := map[line]File{}
	ordered := slices.Clone(logs)
	slices.Reverse(ordered)
	isExcerpt := func(f File) int { return len(excerpt.FindAllString(f.Path, 1)) }
	slices.SortStableFunc(ordered, func(a, b File) int { return isExcerpt(a) - isExcerpt(b) })
	for _, f := range ordered {
		if logs[0].Modified.Sub(f.Modified) > restartGap { // it is from another way of running the daemon
			continue
		}
		lines := parseLines(readTail(f.Path), time.Now())
		// A line without a header goes with the one before it, or else with the first that has one.
		var before line
		if i := slices.IndexFunc(lines, func(l line) bool { return l.pid != "" }); i >= 0 {
			before = lines[i]
		}
		for _, l := range lines {
			firstIn[l] = cmp.Or(firstIn[l], f)
			isCopy := l.pid != "" && firstIn[l] != f
			l.pid, l.at, l.file = cmp.Or(l.pid, before.pid), cmp.Or(l.at, before.at, f.Modified), f
			if before = l; !isCopy {
				all = append(all, l)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b line) int { return a.at.Compare(b.at) })
	index := map[string]int{}
	for _, l := range all {
		key := cmp.Or(l.pid, l.file.Path)
		if _, isKnown := index[key]; !isKnown {
			index[key], runs = len(runs), append(runs, nil)
		}
		runs[index[key]] = append(runs[index[key]], l)
	}
	slices.Reverse(runs)
	slices.SortStableFunc(runs, func(a, b run) int { return b.last().at.Compare(a.last().at) })
	return runs
}

// lastError returns its index, or -1.
func (r run) lastError() int {
	i := len(r) - 1
	for i >= 0 && !r[i].isError() {
		i--
	}
	return i
}

// errorAt is zero for -1.
func (r run) errorAt(i int) (log Log) {
	if i >= 0 {
		log = Log{File: r[i].file, Text: r[i].text, At: r[i].at, IsError: true}
	}
	if i > 0 && r[i-1].level == 'W' {
		log.Warning = r[i-1].text
	}
	return log
}

// endingError is zero unless the run ends in an error: its own last line, or one after which it only takes its leave.
func (r run) endingError() Log {
	i := r.lastError()
	later := r[i+1:]
	isWhole := slices.ContainsFunc(r, func(l line) bool { return !excerpt.MatchString(l.file.Path) })
	wentOn := slices.ContainsFunc(later, func(l line) bool { return l.level != 0 })
	if wentOn && r.last().at.Sub(r[max(i, 0)].at) <= aftermath {
		wentOn = !slices.ContainsFunc(later, func(l line) bool { return farewell.MatchString(l.text) })
	}
	if i < 0 || wentOn || !r[i].isFatal() && (!isWhole || len(later) > lastWords) {
		return Log{}
	}
	return r.errorAt(i)
}

// repeatedError is zero unless one error has come for a minute, and is not overdue.
func (r run) repeatedError() (log Log) {
	times := map[string][]time.Time{}
	for i, l := range r {
		if !l.isError() || time.Since(l.at) > loopSpan {
			continue
		}
		gist := text.WithoutNumbers(l.text)
		times[gist] = append(times[gist], l.at)
		count, span := len(times[gist]), l.at.Sub(times[gist][0])
		if count >= 3 && span >= time.Minute && time.Since(l.at) <= max(2*span/time.Duration(count-1), 30*time.Second) {
			log = r.errorAt(i)
			log.IsRepeated = true
		}
	}
	return log
}

// readTail returns the last whole lines of a file, or "" if it is locked or gone.
func readTail(path string) string {
	f, err := files.OpenTrusted(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	// The start of the file has the byte order mark, and an even offset keeps UTF-16 in step.
	const head = 4
	from := max(size-tailSize, head) &^ 1
	data, _ := io.ReadAll(textfile.NewReader(
		io.MultiReader(io.NewSectionReader(f, 0, head), io.NewSectionReader(f, from, max(size-from, 0)))))
	if from > head {
		_, data, _ = bytes.Cut(data[min(head, len(data)):], []byte("\n"))
	}
	return string(data)
}
