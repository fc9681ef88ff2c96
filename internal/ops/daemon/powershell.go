package daemon

import (
	"regexp"
	"strings"
)

// PowerShell prints an error as a record of several lines, and wraps each at the console's width:
//
//	Get-Item : the message
//	At C:\x.ps1:3 char:1
//	+ the command
//	    + CategoryInfo          : ...
//	    + FullyQualifiedErrorId : ...
var (
	// recordStart matches a message that starts with a command's name.
	recordStart = regexp.MustCompile(`^\S+ : `)
	// recordPosition matches the second line, in any language.
	recordPosition = regexp.MustCompile(`: ?\d+ \S+ ?: ?\d+\s*$`)
)

// endsErrorRecord reports whether raw is the last line of a record.
func endsErrorRecord(raw string) bool {
	return strings.HasPrefix(strings.TrimSpace(raw), "+ FullyQualifiedErrorId")
}

// foldErrorRecord replaces the record at the end of the lines by one line, which has its message.
func foldErrorRecord(lines []line) []line {
	end := len(lines)
	for end > 0 && isRecordDetail(lines[end-1]) {
		end--
	}
	if end == 0 {
		return lines
	}
	first := startOfMessage(lines[:end])
	message := lines[first]
	for _, l := range lines[first+1 : end] {
		message.text += " " + l.text
	}
	message.level = levelError
	message.isRecord = true

	before := lines[:first]
	if len(before) > 0 {
		// A script goes on after an error, and the errors that follow at once are only its effects.
		previous := before[len(before)-1]
		if previous.isRecord && message.at.Sub(previous.at) <= aftermath {
			return before
		}
	}
	return append(before, message)
}

// isRecordDetail reports whether l looks like one of the lines that follow a record's message.
func isRecordDetail(l line) bool {
	if l.hasLevel() {
		return false
	}
	return strings.HasPrefix(l.text, "+") || strings.HasPrefix(l.text, " ") || recordPosition.MatchString(l.text)
}

// startOfMessage returns the index of the first line of the message with which the lines end.
func startOfMessage(lines []line) int {
	const (
		maxLines         = 5
		narrowestConsole = 70
	)
	last := len(lines) - 1
	earliest := len(lines)
	for earliest > max(len(lines)-maxLines, 0) && !lines[earliest-1].hasLevel() {
		earliest--
	}
	for i := last; i >= earliest; i-- {
		if recordStart.MatchString(lines[i].text) {
			return i
		}
	}
	// Without a command's name, only lines that fill a console can be earlier parts of the message.
	first := last
	for first > earliest && len(lines[first-1].text) >= narrowestConsole {
		first--
	}
	return first
}
