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
	// After one of these words even a space may lead to a secret, as in: invalid token "x", or Negotiate x.
	secretWord = `passw(?:or)?d|passphrase|pwd|secret|token|credential|authorization|securestring|` +
		`(?:api|private|access|account)[_-]?key|key[_-]?data`
	scheme = `\b(?:bearer|basic|negotiate|ntlm|digest|kerberos)`
	// A name that ends in one of these is only taken for a key, as in DB_PASS=x.
	secretEnding = `(?:pass|pw|key|auth|sig|signature|cookie|session(?:id)?|creds?|psk|jwt|passcode)\b`
	secretName   = `(?i:(?:` + secretWord + `)[\w.-]*|` + secretEnding + `)`

	assignment = `\\?["']?\]? *(?:=>|:=|[=:>]) *`
	// An enclosed value is in quotes, which may be escaped or never closed, or is a Go list.
	enclosed = `\\".*?(?:\\"|$)|"(?:\\.|[^"\\])*"?|'(?:''|[^'])*'?|` + "`[^`]*`?|" + `\[\]\w+\{[^}]*\}?|\[[^\]]*\]?`
	value    = `((?i:` + scheme + ` +)?(?:` + enclosed + `|\S+))`
)

// patterns are compiled on first use, which a pod that starts never has. Each of named has three groups: a name,
// what follows it, and the secret.
var patterns = sync.OnceValue(func() (p struct {
	named                       []*regexp.Regexp
	name, credential, user, run *regexp.Regexp
}) {
	for _, pattern := range []string{
		`(?i)(authorization|authenticate|cookie)(` + assignment + `)(` + enclosed + `|.+)`, // a header, of any scheme
		`([?&])([\w.%-]+=)([^&\s"']+)`,                                           // any part of a URL's query
		`(\s(?:-u|--(?:proxy-)?user))([ =]+[^\s:]+:)(\S+)`,                       // curl's user:password
		`(` + secretName + `)(` + assignment + `)` + value,                       // token=x, "token": "x", <token>x
		`((?:^|\s)--?[\w-]*` + secretName + `)( +)` + value,                      // --token x
		`(?i)((?:` + secretWord + `)s?|` + scheme + `)( +(?:is |was )?)` + value, // token x
	} {
		p.named = append(p.named, regexp.MustCompile(pattern))
	}
	p.name = regexp.MustCompile(secretName)
	// A JWT, a bootstrap token, RKE2's token, a key.
	p.credential = regexp.MustCompile(`\b(?:eyJ[\w-]+(?:\.[\w-]*)+|[a-z0-9]{6}\.[a-z0-9]{16}\b|K10[0-9a-f]+::\S+)|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*`)
	// user:password@host, with a scheme or without, and scheme://token@host.
	p.user = regexp.MustCompile(`(://[^/\s:@"]*:)[^\s"]*@|(://)[^/\s:@"]+@|(\w:)[^\s"/][^\s"]*@`)
	p.run = regexp.MustCompile(`[\w+/-]{16,}=*`)
	return p
})

// proseWords go on with a sentence, as in "reading the token: open C:\token: access denied".
var proseWords = strings.Fields(`a access an and cannot connection context could createfile dial empty eof error expired
	failed file for forbidden from get has illegal in invalid missing no not of open or post read refresh required secrets
	serviceaccounts stat the timed to unable unauthorized unexpected with x509`)

// Redact blanks the secrets in what another program has said. Call it before the text is shortened:
// half a secret cannot be recognised.
func Redact(s string) string {
	p := patterns()
	s = p.user.ReplaceAllString(s, "${1}${2}${3}"+Blank+"@")
	for _, pattern := range p.named {
		s = pattern.ReplaceAllStringFunc(s, func(match string) string {
			m := pattern.FindStringSubmatch(match)
			word, _, _ := strings.Cut(strings.ToLower(m[3]), " ")
			isSentence := strings.HasSuffix(m[2], " ") && !strings.Contains(m[2], "=")
			if isSentence && slices.Contains(proseWords, strings.Trim(word, "[]:,.")) || namesAPlace(m[1]) {
				return match
			}
			return m[1] + m[2] + Blank
		})
	}
	s = p.credential.ReplaceAllString(s, Blank)
	return p.run.ReplaceAllStringFunc(s, func(run string) string {
		if looksLikeToken(run) {
			return Blank
		}
		return run
	})
}

func namesAPlace(key string) bool { return EndsInOneOf(key, "file", "path", "dir", "name") }

// IsSecretName reports whether a key's name says that its value is a secret, and not just where one is.
func IsSecretName(key string) bool { return patterns().name.MatchString(key) && !namesAPlace(key) }

// Blanker blanks these secrets. One may be a part of another.
func Blanker(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, Blank)
	}
	return strings.NewReplacer(pairs...)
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
