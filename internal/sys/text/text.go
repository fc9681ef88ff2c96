// Package text makes what comes from outside fit for a terminal, a log or a pod's event.
package text

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"
)

// RetrySoon are the words that make kubelet retry in 2 s and not 13 s. Without a wait behind
// them, or a change that lets the next try succeed, that would be a busy loop.
const RetrySoon = "network is not ready"

// MaxEvent is how many bytes a pod's event shows.
const MaxEvent = 700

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
	words := strings.FieldsFunc(strings.ToValidUTF8(s, "?"), isSpaceOrControl)
	return strings.Join(words, " ")
}

func isSpaceOrControl(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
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
	tail := limit - len(gap) - head
	return strings.ToValidUTF8(s[:head]+gap+s[len(s)-tail:], "")
}

// ListSome joins the first items, and counts the rest.
func ListSome(items []string, limit int, separator string) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	listed := slices.Clone(items[:limit])
	listed = append(listed, fmt.Sprintf("and %d more", len(items)-limit))
	return strings.Join(listed, separator)
}

// Address names a wanted address for people.
func Address(p netip.Prefix) string {
	if p.IsSingleIP() {
		return p.Addr().String()
	}
	return "an address in " + p.Masked().String()
}

// WithoutNumbers leaves out the words with a digit, so that lines compare
// equal which differ only in a count, a time, a port or a sandbox.
func WithoutNumbers(s string) string {
	hasDigit := func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }
	words := slices.DeleteFunc(strings.Fields(s), hasDigit)
	return strings.Join(words, " ")
}
