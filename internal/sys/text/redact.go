package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Blank stands for a secret.
const Blank = "[blank]"

const (
	secretName = `(?i:passw(?:or)?d|passphrase|pwd|secret|token|credential|authorization|` +
		`(?:api|private|access|account)[_-]?key|key[_-]?data)`
	// A value is in quotes, which may be escaped or never closed, or is a Go list, or ends at a space.
	value = `(?:(?:Bearer|Basic) +)?(?:\\".*?(?:\\"|$)|"(?:\\.|[^"\\])*"?|'(?:''|[^'])*'?|` +
		`\[\]\w+\{[^}]*\}?|\[[^\]]*\]?|\S+)`
)

// patterns are compiled on first use, which a pod that starts never has.
var patterns = sync.OnceValue(func() (p struct{ name, afterName, credential, urlPassword, run *regexp.Regexp }) {
	p.name = regexp.MustCompile(secretName)
	// As in token=x, "token": "x", Token:x, Token : x, $token = 'x', --token x and -Token x.
	p.afterName = regexp.MustCompile(`(?:(` + secretName + `[\w.-]*)(\\?["']?\]? *(?:=>|[=:]) *)|` +
		`((?:^|\s)--?[\w-]*` + secretName + `[\w-]*)( +))(` + value + `)`)
	// An HTTP header's, a JWT, a bootstrap token, RKE2's token, a key.
	p.credential = regexp.MustCompile(`\b(?:(?:Bearer|Basic) [\w.+/=~-]{8,}|eyJ[\w-]+(?:\.[\w-]*)+|` +
		`[a-z0-9]{6}\.[a-z0-9]{16}\b|K10[0-9a-f]+::\S+)|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*`)
	p.urlPassword = regexp.MustCompile(`(://[^/\s:@"]*:)[^\s"]*@|(://)[^/\s:@"]+@`)
	p.run = regexp.MustCompile(`[\w+/-]{16,}=*`)
	return p
})

// errorWords start the next part of an error, as in "reading the token: open C:\token: access denied".
var errorWords = strings.Fields(`access cannot connection context could createfile dial eof error expired failed
	forbidden get illegal invalid missing no not open post read secrets serviceaccounts stat the timed token unable
	unauthorized unexpected x509`)

// Redact blanks the secrets in what another program has said. Call it before the text is shortened:
// half a secret cannot be recognised.
func Redact(s string) string {
	p := patterns()
	s = p.urlPassword.ReplaceAllString(s, "${1}${2}"+Blank+"@")
	s = p.afterName.ReplaceAllStringFunc(s, func(match string) string {
		m := p.afterName.FindStringSubmatch(match)
		name, separator, value := m[1]+m[3], m[2]+m[4], m[5]
		isProse := separator == ": " && slices.Contains(errorWords, strings.ToLower(strings.Trim(value, "[]:,.")))
		if isProse || !IsSecretName(name) {
			return match
		}
		return name + separator + Blank
	})
	s = p.credential.ReplaceAllString(s, Blank)
	return p.run.ReplaceAllStringFunc(s, func(run string) string {
		if looksLikeToken(run) {
			return Blank
		}
		return run
	})
}

// IsSecretName reports whether a key's name says that its value is a secret, and not just where one is.
func IsSecretName(key string) bool {
	return patterns().name.MatchString(key) && !EndsInOneOf(key, "file", "path", "dir", "name")
}

// EndsInOneOf ignores the letter case of s.
func EndsInOneOf(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(s), suffix) })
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

// Quote returns the start of a value from a file, for a message about that file.
func Quote(value string) string { return fmt.Sprintf("%.60q", Redact(value)) }

// Start returns the whole words of s that fit in limit bytes, so that no secret is cut in two.
func Start(s string, limit int) string {
	if len(s) < limit {
		return s
	}
	return s[:strings.LastIndexAny(s[:limit], " \n")+1] + "..."
}
