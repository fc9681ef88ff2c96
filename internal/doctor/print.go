package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/check"
	"github.com/hnsgate/hnsgate/internal/wait"
)

// width is that of a Windows console.
const width = 120

var colours = map[check.Status]string{check.Holds: "32", check.Warns: "33", check.Fails: "1;31", check.CannotTell: "2"}

// Text returns the report as one screen for people.
func (r Report) Text(colour bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s, config in %s, plugins in %s\n", r.Program, r.Version, r.ConfDir, r.BinDir)
	group := ""
	for _, f := range r.Findings {
		if f.Group != group {
			group = f.Group
			fmt.Fprintf(&b, "%s\n", group)
		}
		status := fmt.Sprintf("%-7s", f.Status)
		if colour {
			status = "\x1b[" + colours[f.Status] + "m" + status + "\x1b[0m"
		}
		const indent = 25
		fmt.Fprintf(&b, "  %s %-14s %s\n", status, f.Check, wrap(f.Seen, indent))
		if f.Status == check.Warns || f.Failed() {
			fmt.Fprintf(&b, "%*s%s\n%*s%s\n", indent, "expected: ", wrap(f.Expected, indent), indent, "remedy: ", wrap(f.Remedy, indent))
		}
	}
	fmt.Fprintf(&b, "recent waits\n  %s\n", wrap(r.Waits.text(), 2))
	switch {
	case !r.Ready:
		b.WriteString("The pod network is not ready.\n")
	case !r.OK:
		b.WriteString("The checks hold, but there is a problem.\n")
	default:
		b.WriteString("The pod network is ready.\n")
	}
	return b.String()
}

func (w Waits) text() string {
	ms := func(n int64) time.Duration { return wait.Round(time.Duration(n) * time.Millisecond) }
	switch {
	case w.Log == "":
		return "unknown: the log is turned off"
	case w.Error != "":
		return "unknown: " + w.Error
	case w.Count == 0:
		return "none in " + w.Log
	}
	return fmt.Sprintf("%d, the last at %s: median %s, longest %s; %s; on %s",
		w.Count, w.Last.Format(time.DateTime), ms(w.MedianMs), ms(w.LongestMs), tally(w.Outcomes), tally(w.Checks))
}

// tally lists the most frequent first.
func tally(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return strings.Join(names, ", ")
}

func wrap(text string, indent int) string {
	var b strings.Builder
	column := indent
	for i, word := range strings.Fields(text) {
		if i > 0 && column+1+len(word) >= width {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += len(word)
	}
	return b.String()
}
