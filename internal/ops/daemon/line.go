package daemon

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// line is one of a log, without its header.
type line struct {
	text  string
	at    time.Time // zero if it does not say
	level byte      // the first letter of info, warning, error, fatal or panic; 0 if it has none
	pid   string

	isRecord bool // a PowerShell error
	file     File
}

func (l line) isError() bool { return l.level == 'E' || l.isFatal() }
func (l line) isFatal() bool { return l.level == 'F' || l.level == 'P' }

// lineFormat is the header of one logging library. Its pattern has the groups time, level and pid.
type lineFormat struct {
	header     *regexp.Regexp
	timeLayout string // in local time
}

var (
	lineFormats = []lineFormat{
		// klog, of flanneld and kube-proxy: E1227 09:00:01.000000    4120 main.go:359] text
		{regexp.MustCompile(`^(?P<level>[IWEF])(?P<time>\d{4} [\d:.]+) +(?P<pid>\d+) [^ \]]+\] `), "0102 15:04:05"},
		// Calico's: 2026-12-27 09:00:01.000 [ERROR][4120] file.go 12: text
		{
			regexp.MustCompile(`^(?P<time>[\d-]{10} [\d:.]+) \[(?P<level>[A-Z]+)\]\[(?P<pid>\d+)\] (\S+ \S+: )?`),
			time.DateTime,
		},
	}
	// The runtime puts this ahead of each line of a pod. P marks a part of a line.
	criHeader = regexp.MustCompile(`^(\S+) std(?:out|err) ([FP]) ?`)
	// The lines of a PowerShell error record: "Get-Item : text", and "At C:\x.ps1:3 char:1" in any language.
	recordStart    = regexp.MustCompile(`^\S+ : `)
	recordPosition = regexp.MustCompile(`: ?\d+ \S+ ?: ?\d+\s*$`)
)

// parseLines returns those that are not blank. now has the node's time zone.
func parseLines(log string, now time.Time) (lines []line) {
	var partial string
	// A script that appends UTF-16 to another program's file leaves these behind.
	for raw := range strings.Lines(strings.NewReplacer("\x00", "", "\ufeff", "").Replace(log)) {
		raw = strings.TrimRight(raw, "\r\n")
		var logged time.Time
		if header := criHeader.FindStringSubmatch(raw); header != nil {
			logged, _ = time.Parse(time.RFC3339, header[1])
			raw, partial = partial+raw[len(header[0]):], ""
			if header[2] == "P" {
				partial = raw
				continue
			}
		}
		if strings.HasPrefix(strings.TrimSpace(raw), "+ FullyQualifiedErrorId") {
			lines = foldErrorRecord(lines)
		} else if strings.TrimSpace(raw) != "" {
			l := parseLine(raw, now)
			l.at = cmp.Or(logged, l.at)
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
		at, err := time.ParseInLocation(format.timeLayout, group("time"), now.Location())
		if err == nil && at.Year() == 0 { // klog leaves it out
			at = at.AddDate(now.Year(), 0, 0)
			if at.Sub(now) > 24*time.Hour {
				at = at.AddDate(-1, 0, 0)
			}
		}
		return line{text: raw[len(header[0]):], at: at, level: group("level")[0], pid: group("pid")}
	}
	if strings.HasPrefix(raw, "panic: ") || strings.HasPrefix(raw, "fatal error: ") { // as Go's runtime prints them
		return line{text: raw, level: 'P'}
	}
	return line{text: raw}
}

// foldErrorRecord replaces the PowerShell error record at the end by its message. That comes first, and is
// followed by the position, the command and the category, whose lines start with a plus or are indented.
func foldErrorRecord(lines []line) []line {
	end := len(lines)
	for end > 0 && lines[end-1].level == 0 &&
		(strings.IndexAny(lines[end-1].text, "+ ") == 0 || recordPosition.MatchString(lines[end-1].text)) {
		end--
	}
	if end == 0 {
		return lines
	}
	// The message starts with a command's name. Without one, only long lines can be its earlier parts.
	const maxLines, narrowestConsole = 5, 70
	first, isWrapped := end-1, true
	for i := end - 1; i >= max(end-maxLines, 0) && lines[i].level == 0; i-- {
		isWrapped = isWrapped && (i == end-1 || len(lines[i].text) >= narrowestConsole)
		if isWrapped {
			first = i
		}
		if recordStart.MatchString(lines[i].text) {
			first = i
			break
		}
	}
	message := lines[first]
	for _, l := range lines[first+1 : end] {
		message.text += " " + l.text
	}
	message.level, message.isRecord = 'E', true
	if first > 0 && lines[first-1].isRecord && message.at.Sub(lines[first-1].at) <= aftermath {
		return lines[:first] // a script goes on after an error, and those that follow it are only its effects
	}
	return append(lines[:first], message)
}
