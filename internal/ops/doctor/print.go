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

var colours = map[Status]string{OK: "32", Warns: "33", Fails: "1;31", Unknown: "2"}

// Text returns the report as one screen for people.
func (r Report) Text(colour bool) string {
	var b strings.Builder
	if r.Timeline != nil {
		fmt.Fprintln(&b, wrap(r.Enforcing.String(), 0))
	}
	fmt.Fprintf(&b, "%s %s on %s at %s UTC\nconfig in %s, plugins in %s\n",
		r.Program, text.Printable(r.Version), text.Printable(r.Node), timeOf(r.At),
		text.Printable(r.ConfDir), text.Printable(r.BinDir))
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
		if f.Status == Warns || f.fails() {
			fmt.Fprintf(&b, "%*s%s\n%*s%s\n", indent, "expected: ", wrap(f.Expected, indent), indent, "remedy: ",
				wrap(f.Remedy, indent))
		}
	}
	fmt.Fprintf(&b, "recent waits\n  %s\n", wrap(r.Waits.text(), 2))
	if w := r.Waits; w.Count > 0 {
		fmt.Fprintf(&b, "  %s\n", wrap("outcomes: "+tally(w.Outcomes)+"; failing checks: "+tally(w.Checks), 2))
	}
	if r.Timeline != nil {
		fmt.Fprintf(&b, "what the gate saved and cost, by boot\n%s", bootsText(r.Boots, r.doubt))
		main := slices.DeleteFunc(slices.Clone(r.Timeline), Moment.isDetail)
		fmt.Fprintf(&b, "boots, times not ready and pods cut off, in UTC\n%s", timelineText(main))
		if len(main) < len(r.Timeline) {
			details := slices.DeleteFunc(slices.Clone(r.Timeline), func(m Moment) bool { return !m.isDetail() })
			fmt.Fprintf(&b, "other events, in UTC\n%s", timelineText(details))
		}
	}
	switch {
	case !r.Ready:
		b.WriteString("The pod network is not ready.\n")
	case !r.OK:
		fmt.Fprintf(&b, "The pod network is ready, but %s.\n", r.problems())
	default:
		notChecked := "traffic, as no packet was sent"
		if slices.Contains(r.NotChecked, "cluster") {
			notChecked = "the cluster (pass --nodes), and " + notChecked
		}
		fmt.Fprintf(&b, "The pod network is ready.\n%s\n", wrap("Not checked: "+notChecked+".", 0))
	}
	return b.String()
}

func (r Report) problems() string {
	var all []string
	for _, f := range r.Findings {
		switch {
		case !f.fails():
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
	i := slices.IndexFunc(r.Findings, Finding.fails)
	isOfConfig := func(f Finding) bool { return f.fails() && (f.Check == "folders" || f.Check == "config") }
	if j := slices.IndexFunc(r.Findings, isOfConfig); j >= 0 {
		i = j // with the wrong config, the other checks are beside the point
	}
	if i < 0 {
		return "ready"
	}
	return text.OneLine(cmp.Or(r.Findings[i].unquoted, r.Findings[i].String()), text.MaxEvent)
}

func timelineText(moments []Moment) string {
	const indent = 37
	var b strings.Builder
	for _, m := range moments {
		fmt.Fprintf(&b, "  %s  %-13s %s\n", timeOf(m.Time), m.Kind, wrap(m.Text, indent))
	}
	return cmp.Or(b.String(), "  nothing\n")
}

// timeOf is in UTC, as kubectl's times are, and so the same wherever a saved node is read.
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

// tally lists the most frequent first.
func tally(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d)", name, counts[name])
	}
	return strings.Join(names, ", ")
}

func wrap(words string, indent int) string {
	return strings.ReplaceAll(wordwrap.WrapString(text.Printable(words), uint(width-indent-1)), "\n",
		"\n"+strings.Repeat(" ", indent))
}

// String is the check, what it saw and what to do.
func (f Finding) String() string { return fmt.Sprintf("%s: %s; %s", f.Check, f.Seen, f.Remedy) }
