package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// width is that of a Windows console.
const width = 120

// colours has the ANSI code for each status: green, yellow, bold red and dim.
var colours = map[Status]string{OK: "32", Warns: "33", Fails: "1;31", Unknown: "2"}

// Text returns the report as one screen for people.
func (r Report) Text(colour bool) string {
	var b strings.Builder
	r.writeHeading(&b)
	r.writeFindings(&b, colour)
	r.writeWaits(&b)
	r.writeHistory(&b)
	r.writeConclusion(&b)
	return b.String()
}

func (r Report) writeHeading(b *strings.Builder) {
	if r.Timeline != nil {
		fmt.Fprintln(b, wrap(r.Enforcing.String(), 0))
	}
	fmt.Fprintf(b, "%s %s on %s at %s UTC\n", r.Program, text.Printable(r.Version), text.Printable(r.Node), timeOf(r.At))
	fmt.Fprintf(b, "config in %s, plugins in %s\n", text.Printable(r.ConfDir), text.Printable(r.BinDir))
}

func (r Report) writeFindings(b *strings.Builder, colour bool) {
	const indent = 25
	group := ""
	for _, f := range r.Findings {
		if f.Group != group {
			group = f.Group
			fmt.Fprintf(b, "%s\n", group)
		}
		status := fmt.Sprintf("%-7s", f.Status)
		if colour {
			status = "\x1b[" + colours[f.Status] + "m" + status + "\x1b[0m"
		}
		fmt.Fprintf(b, "  %s %-14s %s\n", status, f.Check, wrap(f.Seen, indent))
		if f.Status == Warns || f.fails() {
			fmt.Fprintf(b, "%*s%s\n", indent, "expected: ", wrap(f.Expected, indent))
			fmt.Fprintf(b, "%*s%s\n", indent, "remedy: ", wrap(f.Remedy, indent))
		}
	}
}

func (r Report) writeWaits(b *strings.Builder) {
	fmt.Fprintf(b, "recent waits\n  %s\n", wrap(r.Waits.text(), 2))
	if r.Waits.Count > 0 {
		tallies := "each pod's last try that was held or let through: " + tally(r.Waits.Outcomes) +
			"; failing checks: " + tally(r.Waits.Checks)
		fmt.Fprintf(b, "  %s\n", wrap(tallies, 2))
	}
}

// writeHistory writes what --since asks for.
func (r Report) writeHistory(b *strings.Builder) {
	if r.Timeline == nil {
		return
	}
	var main, details []Moment
	for _, m := range r.Timeline {
		if m.isDetail() {
			details = append(details, m)
		} else {
			main = append(main, m)
		}
	}
	fmt.Fprintf(b, "what the gate saved and cost, by boot\n%s", bootsText(r.Boots, r.doubt))
	fmt.Fprintf(b, "boots, times not ready and pods cut off, in UTC\n%s", timelineText(main))
	if len(details) > 0 {
		fmt.Fprintf(b, "other events, in UTC\n%s", timelineText(details))
	}
}

func (r Report) writeConclusion(b *strings.Builder) {
	switch {
	case !r.Ready:
		b.WriteString("The pod network is not ready.\n")
	case !r.OK:
		fmt.Fprintf(b, "The pod network is ready, but %s.\n", r.problems())
	default:
		notChecked := "traffic, as no packet was sent"
		if slices.Contains(r.NotChecked, "cluster") {
			notChecked = "the cluster (pass --nodes), and " + notChecked
		}
		fmt.Fprintf(b, "The pod network is ready.\n%s\n", wrap("Not checked: "+notChecked+".", 0))
	}
}

// problems names the findings that fail, as part of a sentence.
func (r Report) problems() string {
	var all []string
	for _, f := range r.Findings {
		if !f.fails() {
			continue
		}
		switch {
		case f.Check != CutOff:
			all = append(all, fmt.Sprintf("the %s check fails", f.Check))
		case len(r.CutOff) == 1:
			all = append(all, "1 pod is cut off")
		default:
			all = append(all, fmt.Sprintf("%d pods are cut off", len(r.CutOff)))
		}
	}
	return strings.Join(all, ", and ")
}

// Brief returns one line: the first thing that fails, or "ready". It becomes an event, and so quotes no log.
func (r Report) Brief() string {
	// With the wrong config, the other checks are beside the point.
	i := slices.IndexFunc(r.Findings, func(f Finding) bool {
		return f.fails() && (f.Check == "folders" || f.Check == "config")
	})
	if i < 0 {
		i = slices.IndexFunc(r.Findings, Finding.fails)
	}
	if i < 0 {
		return "ready"
	}
	f := r.Findings[i]
	return text.OneLine(cmp.Or(f.unquoted, f.String()), text.MaxEvent)
}

func timelineText(moments []Moment) string {
	const indent = 37
	if len(moments) == 0 {
		return "  nothing\n"
	}
	var b strings.Builder
	for _, m := range moments {
		fmt.Fprintf(&b, "  %s  %-13s %s\n", timeOf(m.Time), m.Kind, wrap(m.Text, indent))
	}
	return b.String()
}

// timeOf formats a time in UTC, as kubectl does, so that it is the same wherever a saved node is read.
func timeOf(t time.Time) string { return t.UTC().Format(time.DateTime) }

func (w Waits) text() string {
	switch {
	case w.Log == "":
		return "unknown: the log is turned off"
	case w.Error != "":
		return "unknown: " + w.Error
	case w.Count == 0:
		return "none in " + w.Log
	}
	return fmt.Sprintf("%s, the last at %s: median %s, longest %s",
		countPods(w.Count), timeOf(w.Last), ms(w.MedianMs), ms(w.LongestMs))
}

// tally lists names with their counts, the most frequent first.
func tally(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return strings.Join(names, ", ")
}

// wrap breaks a text that starts at the column indent into lines that fit the console, and indents all but the first.
func wrap(words string, indent int) string {
	lines := wordwrap.WrapString(text.Printable(words), uint(width-indent-1))
	return strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", indent))
}

// String returns the check, what it saw and what to do.
func (f Finding) String() string { return fmt.Sprintf("%s: %s; %s", f.Check, f.Seen, f.Remedy) }
