package saved

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/doctor/survey"
	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/gate"
)

const blank = "[blank]"

// redactor takes the secrets out of a node. Give it the configs first.
type redactor struct {
	kept    []string // see keptPaths
	secrets []string // the values that it has blanked in configs
}

func newRedactor() *redactor { return &redactor{kept: keptPaths()} }

// These are compiled on first use, which no ADD has.
var (
	urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^/\s:@"]*:)[^\s"]*@`) })
	base64Run   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w+/-]{16,}=*`) })
)

func withoutURLPasswords(text string) string {
	return urlPassword().ReplaceAllString(text, "${1}"+blank+"@")
}

// looksLikeToken is for a run of base64's characters. Paths, pod names and GUIDs are such runs too, but they
// have no long part of letters and digits, and do not mix digits with both letter cases.
func looksLikeToken(run string) bool {
	const longPart, longRun = 16, 24
	has := strings.ContainsFunc
	parts := strings.FieldsFunc(run, func(r rune) bool { return strings.ContainsRune("_+/-", r) })
	hasLongPart := slices.ContainsFunc(parts, func(p string) bool { return len(p) >= longPart && has(p, unicode.IsDigit) })
	isMixed := has(run, unicode.IsDigit) && has(run, unicode.IsUpper) && has(run, unicode.IsLower)
	return hasLongPart || isMixed && len(run) >= longRun
}

// message is for what another program has said, which can quote a config or a credential.
func (r *redactor) message(text string) string {
	slices.SortFunc(r.secrets, func(a, b string) int { return len(b) - len(a) }) // one may be a part of another
	for _, secret := range r.secrets {
		if strings.Contains(text, secret) {
			text = replaceWord(text, secret)
		}
	}
	return base64Run().ReplaceAllStringFunc(withoutURLPasswords(text), func(run string) string {
		if looksLikeToken(run) {
			return blank
		}
		return run
	})
}

// replaceWord leaves a short secret alone inside a longer word: a log level of Info is not in ClusterInformation.
func replaceWord(text, secret string) string {
	const unmistakable = 8
	isInWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		isInsideWord := len(secret) < unmistakable && (isInWord(i-1) || isInWord(i+len(secret)))
		if strings.HasPrefix(text[i:], secret) && !isInsideWord {
			out.WriteString(blank)
			i += len(secret)
		} else {
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}

// blankQuoted is for hnsgate's own message about a file, which quotes what is wrong in it.
func blankQuoted(message string) string {
	// An apostrophe opens a quotation only after a space.
	opened := strings.ReplaceAll(message, " '", ` "`)
	first, last := strings.IndexAny(opened, `"{[`), strings.LastIndexAny(message, "\"'}]")
	switch {
	case first < 0:
		return message
	case last <= first: // the quotation was cut short
		return message[:first] + blank
	}
	return message[:first] + blank + message[last+1:]
}

// step is for one of the installer's, which names the readiness block with whatever was put in it.
func (r *redactor) step(step string) string {
	first, last := strings.Index(step, "{"), strings.LastIndex(step, "}")
	if first < 0 || last < first || !json.Valid([]byte(step[first:last+1])) {
		return blankQuoted(step)
	}
	return step[:first] + string(r.config("readiness", []byte(step[first:last+1]))) + blankQuoted(step[last+1:])
}

func blankFault(f *answer.Fault) *answer.Fault {
	if f == nil {
		return nil
	}
	return &answer.Fault{Kind: f.Kind, Text: blankQuoted(f.Text)}
}

// node blanks the texts that can quote a file or a program. A node has no config or record whole.
func (r *redactor) node(n survey.Node) survey.Node {
	in := &n.Installation
	for _, f := range []**answer.Fault{&n.Runtime.Fault, &in.Entry.Fault, &n.Gate.Source.Fault, &n.Gate.SubnetFile.Fault} {
		*f = blankFault(*f)
	}
	in.Entry.Refusal, in.Entry.NextStep = blankQuoted(in.Entry.Refusal), r.step(in.Entry.NextStep)
	in.Configs = slices.Clone(in.Configs)
	for i, c := range in.Configs {
		in.Configs[i].Fault = blankFault(c.Fault)
	}
	n.Daemons = slices.Clone(n.Daemons)
	for i, d := range n.Daemons {
		n.Daemons[i].Log.Text = r.message(d.Log.Text)
	}
	n.Repairs.Obstacle, n.Repairs.Unverified = r.message(n.Repairs.Obstacle), slices.Clone(n.Repairs.Unverified)
	for i, repair := range n.Repairs.Unverified {
		n.Repairs.Unverified[i].Failure = r.message(repair.Failure)
	}
	n.Log.Events = slices.Clone(n.Log.Events)
	for i, e := range n.Log.Events {
		n.Log.Events[i].Seen = r.logLine(e)
	}
	return n
}

func (r *redactor) logLine(e eventlog.Event) string {
	isAboutAFile := e.Group == "installation" || e.Check == gate.Source || e.Check == gate.SubnetFile
	isRepairs := e.Verb == eventlog.Watch && e.Pod != ""
	isAboutSettings := e.Check == "" && e.Reason == "" && !isRepairs
	switch {
	case e.Msg == eventlog.Reconciled:
		return r.step(e.Seen)
	case isAboutAFile, isAboutSettings:
		return r.message(blankQuoted(e.Seen))
	}
	return r.message(e.Seen)
}
