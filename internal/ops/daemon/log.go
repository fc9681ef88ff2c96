package daemon

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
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
	// lastWords is how many lines a daemon may log after the error that ends it.
	lastWords = 10

	// So many starts that end in an error within loopSpan are a crash loop, until one has lasted for [StableAfter].
	loopStarts = 3
	loopSpan   = 5 * time.Minute
	// StableAfter is longer than a start takes that is going to fail.
	StableAfter = 2 * time.Minute
)

// Log is what a daemon's log says. One that cannot be read has only its file.
type Log struct {
	File
	// Text is the last error or, if there is none, the last lines. It is one printable line, without secrets.
	Text    string
	At      time.Time
	IsError bool
	Warning string `json:",omitzero"` // one that came just before the error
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

// start is what one process has logged.
type start struct {
	Log
	pid         string
	ended       time.Time // when it last wrote
	endsInError bool
}

// Read returns the last error of the daemon's newest start or, if that has none yet, of the one
// before. logs are the newest first, and running are the daemon's processes.
func (d Daemon) Read(logs []File, running []process.Process, clock volatile.Clock) (log Log, crashLoops bool) {
	var starts []start // the newest first
	for _, f := range logs {
		// A much older file is from another way of running the daemon.
		if logs[0].Modified.Sub(f.Modified) <= loopSpan {
			inFile := startsIn(f, readTail(f.Path), time.Now())
			slices.Reverse(inFile)
			starts = append(starts, inFile...)
		}
	}
	if starts == nil {
		return Log{}, false
	}
	slices.SortStableFunc(starts, func(a, b start) int { return b.ended.Compare(a.ended) })
	// A start may have a file for each level, or one for stdout and one for stderr.
	isOfNewest := func(s start) bool { return s.pid == starts[0].pid && starts[0].ended.Sub(s.ended) <= time.Minute }
	log = starts[0].Log
	var failed []start
	for _, s := range starts {
		isLatestError := s.IsError && !log.IsError
		if isLatestError && (isOfNewest(s) || s.endsInError && starts[0].ended.Sub(s.ended) <= loopSpan) {
			log = s.Log
		}
		isRunning := slices.ContainsFunc(running, func(p process.Process) bool { return fmt.Sprint(p.PID) == s.pid })
		isCounted := s.pid != "" && slices.ContainsFunc(failed, func(other start) bool { return other.key() == s.key() })
		if s.endsInError && !isRunning && !isCounted && clock.InThisBoot(s.At) && time.Since(s.At) <= loopSpan {
			failed = append(failed, s)
		}
	}
	hasSucceeded := !d.StaysRunning() && !starts[0].endsInError
	log.Text, log.Warning = quote(log.Text), quote(log.Warning)
	return log, len(failed) >= loopStarts && time.Since(failed[0].At) < StableAfter && !hasSucceeded
}

// key is the same for the copies of one start. A process ID alone is not enough, as Windows soon uses one again.
func (s start) key() string { return fmt.Sprint(s.pid, s.At.UnixNano()) }

func quote(said string) string { return text.OneLine(text.Redact(text.Printable(said)), maxQuote) }

// startsIn returns at least one, the oldest first. A new process appends to the same file.
func startsIn(f File, log string, now time.Time) (starts []start) {
	lines, pid, first := parseLines(log, now), "", 0
	for i, l := range lines {
		if l.pid != "" && pid != "" && l.pid != pid {
			starts, first = append(starts, newStart(f, lines[first:i], cmp.Or(lines[i-1].at, l.at))), i
		}
		pid = cmp.Or(l.pid, pid)
	}
	return append(starts, newStart(f, lines[first:], f.Modified))
}

func newStart(f File, lines []line, ended time.Time) start {
	s := start{Log: Log{File: f}, ended: ended}
	var last []string
	for i, l := range lines {
		s.pid = cmp.Or(l.pid, s.pid)
		if l.isError() {
			s.Log = Log{File: f, Text: l.text, At: cmp.Or(l.at, ended), IsError: true}
			if i > 0 && lines[i-1].level == 'W' {
				s.Warning = lines[i-1].text
			}
			later := lines[min(i+1+lastWords, len(lines)):]
			s.endsInError = !slices.ContainsFunc(later, func(l line) bool { return l.level != 0 })
		}
		if i >= len(lines)-3 {
			last = append(last, l.text)
		}
	}
	if !s.IsError && last != nil {
		s.Text, s.At = strings.Join(last, " | "), cmp.Or(lines[len(lines)-1].at, ended)
	}
	return s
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
