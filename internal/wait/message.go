package wait

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

const (
	// maxMessage is what a pod's event shows, with the "; " that joins msg and details.
	maxMessage = 700
	// RetrySoon are the words that make kubelet retry in 2 s and not 13 s. Without a wait behind
	// them, or a change that lets the next try succeed, that would be a busy loop.
	RetrySoon = "network is not ready"
	realWait  = time.Second
)

// Message returns the two parts of the error for a node that is not ready.
func (o Outcome) Message() (msg, details string) {
	v := o.Verdict()
	msg, details = "not ready", o.Cause()
	if o.End == GaveWay || o.Timeout > 0 && o.Waited >= realWait {
		msg = fmt.Sprintf("%s after %s", RetrySoon, Round(o.Waited))
	}
	if o.End == GaveWay {
		details = "the CNI config folder changed, so the wait ended early to let the runtime reload; " + details
	}
	// The remedy keeps its share, however long a path or an answer from HNS is.
	room := maxMessage - len(msg) - len(": ; ")
	seen := OneLine(v.String(), room-min(len(details), room/2))
	return msg + ": " + seen, OneLine(details, room-len(seen))
}

// Round shortens a waiting time for people: 20s, 1.5s, 40ms.
func Round(d time.Duration) time.Duration {
	switch {
	case d >= 10*time.Second:
		return d.Truncate(time.Second)
	case d >= time.Second:
		return d.Truncate(100 * time.Millisecond)
	}
	return d.Truncate(time.Millisecond)
}

// Printable makes a text from outside one line, with nothing in it that acts on a terminal.
func Printable(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "?"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// OneLine makes s a single line of valid text within limit bytes, which cannot
// be taken for the words that kubelet acts on.
func OneLine(s string, limit int) string {
	s = strings.ReplaceAll(Printable(s), RetrySoon, "network isn't ready")
	if len(s) <= limit {
		return s
	}
	// The end of a long path and what follows it say the most, so the cut is in the middle.
	const gap = "..."
	head := (limit - len(gap)) / 2
	return strings.ToValidUTF8(s[:head]+gap+s[len(s)-(limit-len(gap)-head):], "")
}
