package daemon

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// A level is the first letter of its name.
const (
	levelWarning = 'W'
	levelError   = 'E'
	levelFatal   = 'F'
	levelPanic   = 'P'
)

// line is one line of a log. A field is zero if the line's header does not have it.
type line struct {
	// text is the line without its header.
	text  string
	at    time.Time
	level byte
	pid   string
	// isRecord is whether the line stands for a PowerShell error record.
	isRecord bool
	file     File
}

func (l line) hasLevel() bool {
	return l.level != 0
}

func (l line) isError() bool {
	return l.level == levelError || l.isFatal()
}

func (l line) isFatal() bool {
	return l.level == levelFatal || l.level == levelPanic
}

// lineFormat is the header of one logging library.
type lineFormat struct {
	// header has the groups time, level and pid.
	header *regexp.Regexp
	// timeLayout is that of the group time, which is in local time.
	timeLayout string
}

var lineFormats = []lineFormat{
	{ // flanneld and kube-proxy use klog: E1227 09:00:01.000000    4120 main.go:359] text
		header:     regexp.MustCompile(`^(?P<level>[IWEF])(?P<time>\d{4} [\d:.]+) +(?P<pid>\d+) [^ \]]+\] `),
		timeLayout: "0102 15:04:05",
	},
	{ // Calico writes: 2026-12-27 09:00:01.000 [ERROR][4120] file.go 12: text
		header:     regexp.MustCompile(`^(?P<time>[\d-]{10} [\d:.]+) \[(?P<level>[A-Z]+)\]\[(?P<pid>\d+)\] (\S+ \S+: )?`),
		timeLayout: time.DateTime,
	},
}

// criHeader matches what the runtime puts ahead of each line of a pod. Its groups are the time,
// and P if the next line continues this one.
var criHeader = regexp.MustCompile(`^(\S+) std(?:out|err) ([FP]) ?`)

// parseLines returns the lines of a log that are not blank. now has the node's time zone.
func parseLines(log string, now time.Time) []line {
	// A script that appends UTF-16 to another program's file leaves these behind.
	log = strings.NewReplacer("\x00", "", "\ufeff", "").Replace(log)

	var lines []line
	var firstParts string
	for raw := range strings.Lines(log) {
		raw = strings.TrimRight(raw, "\r\n")
		var runtimesTime time.Time
		if header := criHeader.FindStringSubmatch(raw); header != nil {
			runtimesTime, _ = time.Parse(time.RFC3339, header[1]) // If that fails, the line's own time counts.
			firstParts += raw[len(header[0]):]
			if header[2] == "P" {
				continue
			}
			raw = firstParts
			firstParts = ""
		}
		switch {
		case endsErrorRecord(raw):
			lines = foldErrorRecord(lines)
		case strings.TrimSpace(raw) != "":
			l := parseLine(raw, now)
			l.at = cmp.Or(runtimesTime, l.at)
			lines = append(lines, l)
		}
	}
	return lines
}

func parseLine(raw string, now time.Time) line {
	for _, format := range lineFormats {
		header := format.header.FindStringSubmatch(raw)
		if header == nil {
			continue
		}
		group := func(name string) string { return header[format.header.SubexpIndex(name)] }
		return line{
			text:  raw[len(header[0]):],
			at:    format.parseTime(group("time"), now),
			level: group("level")[0],
			pid:   group("pid"),
		}
	}
	// Go's runtime prints these two without a header.
	if strings.HasPrefix(raw, "panic: ") || strings.HasPrefix(raw, "fatal error: ") {
		return line{text: raw, level: levelPanic}
	}
	return line{text: raw}
}

// parseTime returns the time in a header, or the zero time if it is not valid.
func (f lineFormat) parseTime(value string, now time.Time) time.Time {
	at, err := time.ParseInLocation(f.timeLayout, value, now.Location())
	if err != nil {
		return time.Time{}
	}
	if at.Year() != 0 {
		return at
	}
	// klog leaves out the year. A date that would be in the future is last year's.
	at = at.AddDate(now.Year(), 0, 0)
	if at.Sub(now) > 24*time.Hour {
		return at.AddDate(-1, 0, 0)
	}
	return at
}
