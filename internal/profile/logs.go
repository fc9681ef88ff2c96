package profile

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"
)

// LogEntry is a line of a daemon's log, without its header.
type LogEntry struct {
	Text    string
	At      time.Time // zero if the line does not say
	IsError bool

	pid string
}

// lineFormat is the header of one logging library. Its pattern has the groups time, level and pid.
type lineFormat struct {
	header     *regexp.Regexp
	timeLayout string // in local time
}

// These are compiled on first use, which no ADD has.
var (
	lineFormats = sync.OnceValue(func() []lineFormat {
		return []lineFormat{
			// klog, of flanneld and kube-proxy: E1227 09:00:01.000000    4120 main.go:359] text
			{regexp.MustCompile(`^(?P<level>[IWEF])(?P<time>\d{4} [\d:.]+) +(?P<pid>\d+) [^ \]]+\] `), "0102 15:04:05"},
			// Calico's: 2026-12-27 09:00:01.000 [ERROR][4120] file.go 12: text
			{regexp.MustCompile(`^(?P<time>[\d-]{10} [\d:.]+) \[(?P<level>[A-Z]+)\]\[(?P<pid>\d+)\] (\S+ \S+: )?`),
				time.DateTime},
		}
	})
	// The runtime puts this ahead of each line of a pod. P marks a part of a line.
	criHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\S+) std(?:out|err) ([FP]) ?`) })
)

// LastError returns the last error of the daemon's last start in the end of a log. If there
// is none, it returns the last few lines as one entry. now has the node's time zone.
func LastError(tail string, now time.Time) LogEntry {
	const few = 3
	var lastError, last LogEntry
	var lastPID string
	var lines []string
	for _, e := range parseLog(tail, now) {
		if e.pid != "" && e.pid != lastPID { // a new start appends to the same file
			lastPID, lastError = e.pid, LogEntry{}
		}
		if e.IsError {
			lastError = e
		}
		last, lines = e, append(lines, e.Text)
	}
	if lastError.IsError {
		return lastError
	}
	return LogEntry{Text: strings.Join(lines[max(len(lines)-few, 0):], " | "), At: last.At}
}

func parseLog(tail string, now time.Time) (entries []LogEntry) {
	var partial string
	for line := range strings.Lines(strings.ReplaceAll(tail, "\x00", "")) {
		line = strings.TrimRight(line, "\r\n")
		var logged time.Time
		if header := criHeader().FindStringSubmatch(line); header != nil {
			logged, _ = time.Parse(time.RFC3339, header[1])
			line, partial = partial+line[len(header[0]):], ""
			if header[2] == "P" {
				partial = line
				continue
			}
		}
		if strings.TrimSpace(line) != "" {
			e := parseLine(line, now)
			e.At = cmp.Or(logged, e.At)
			entries = append(entries, e)
		}
	}
	return entries
}

func parseLine(line string, now time.Time) LogEntry {
	for _, format := range lineFormats() {
		header := format.header.FindStringSubmatch(line)
		if header == nil {
			continue
		}
		group := func(name string) string { return header[format.header.SubexpIndex(name)] }
		at, err := time.ParseInLocation(format.timeLayout, group("time"), now.Location())
		if err == nil && at.Year() == 0 { // klog leaves it out
			at = at.AddDate(now.Year(), 0, 0)
			if at.Sub(now) > 24*time.Hour {
				at = at.AddDate(-1, 0, 0)
			}
		}
		isError := strings.ContainsAny(group("level")[:1], "EFP") // error, fatal or panic
		return LogEntry{Text: line[len(header[0]):], At: at, IsError: isError, pid: group("pid")}
	}
	return LogEntry{Text: line, IsError: strings.HasPrefix(line, "panic: ")} // as Go's runtime prints it
}
