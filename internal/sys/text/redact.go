package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Blank stands for a secret.
const Blank = "[blank]"

// Redact blanks the secrets in what another program has said. Call it before the text is shortened:
// half a secret cannot be recognised.
func Redact(s string) string {
	p := patterns()
	s = blankRefusedURLs(s)
	s = p.userInfo.ReplaceAllString(s, "${1}${2}${3}"+Blank+"@")
	if strings.Contains(strings.ToLower(s), "value") { // This spares most texts the slowest patterns.
		for _, pair := range p.pairs {
			s = blankPairs(s, pair)
		}
	}
	// This goes first, or a label would take away the word by which a private key is recognised.
	s = p.privateKey.ReplaceAllString(s, Blank)
	for _, label := range p.labels {
		s = label.blank(s)
	}
	s = p.credential.ReplaceAllString(s, Blank)
	return p.base64Run.ReplaceAllStringFunc(s, func(run string) string {
		if looksLikeToken(run) {
			return Blank
		}
		return run
	})
}

// blankRefusedURLs is for Go's error about a URL whose password has a character such as / or #.
// That error quotes the URL, or only its start, and then a part of the password again.
func blankRefusedURLs(s string) string {
	p := patterns()
	s = p.refusedURL.ReplaceAllStringFunc(s, func(match string) string {
		groups := p.refusedURL.FindStringSubmatch(match)
		start := groups[1]
		afterUser := groups[2]
		end := groups[3]
		if at := strings.LastIndex(afterUser, "@"); at >= 0 {
			return start + Blank + afterUser[at:] + end
		}
		if strings.HasSuffix(end, "invalid port") {
			return start + Blank + end
		}
		return match
	})
	for _, part := range p.refusedParts {
		s = part.ReplaceAllString(s, "${1}"+Blank+"${2}")
	}
	return s
}

// blankPairs blanks each value that stands beside a secret's name, as in a list of environment variables.
// The pattern has the groups name and value.
func blankPairs(s string, pair *regexp.Regexp) string {
	nameGroup := pair.SubexpIndex("name")
	valueGroup := pair.SubexpIndex("value")
	var out strings.Builder
	copied := 0
	for _, at := range pair.FindAllStringSubmatchIndex(s, -1) {
		name := s[at[2*nameGroup]:at[2*nameGroup+1]]
		if !IsSecretName(name) {
			continue
		}
		out.WriteString(s[copied:at[2*valueGroup]])
		out.WriteString(Blank)
		copied = at[2*valueGroup+1]
	}
	out.WriteString(s[copied:])
	return out.String()
}

// label is one way in which a text announces a secret.
type label struct {
	// start has two groups: a name, and what separates that from the secret.
	start *regexp.Regexp
	// secret matches at the beginning of the text that follows.
	secret *regexp.Regexp
}

// blank returns s without the secrets that have this label.
func (l label) blank(s string) string {
	var out strings.Builder
	for {
		at := l.start.FindStringSubmatchIndex(s)
		if at == nil {
			return out.String() + s
		}
		name := s[at[2]:at[3]]
		separator := s[at[4]:at[5]]
		isFolder := continuesPath(s[:at[3]], separator)
		out.WriteString(s[:at[1]])
		s = s[at[1]:]
		if isFolder || namesAPlace(name) || continuesSentence(separator, s) {
			continue
		}
		if secret := l.secret.FindString(s); secret != "" {
			out.WriteString(Blank)
			s = s[len(secret):]
		}
	}
}

// continuesPath reports whether a separator only looks like an escaped tab or line break, as in C:\secrets\tls.crt.
func continuesPath(before, separator string) bool {
	p := patterns()
	return p.oneEscape.MatchString(separator) && p.endsInPath.MatchString(before)
}

// continuesSentence reports whether the rest of a text starts with an ordinary word, and not with a secret.
func continuesSentence(separator, rest string) bool {
	p := patterns()
	if strings.Contains(separator, "=") || !p.endsInSpace.MatchString(separator) {
		return false
	}
	const longEnough = 40
	start := strings.ToLower(rest[:min(len(rest), longEnough)])
	if slices.ContainsFunc(prosePhrases, func(phrase string) bool { return strings.HasPrefix(start, phrase) }) {
		return true
	}
	return slices.Contains(proseWords, strings.Trim(p.firstWord.FindString(start), "[]():,."))
}

// prosePhrases go on with a sentence too. Their first word alone may lead to a secret, as in "Authorization: OAuth2 x".
var prosePhrases = []string{"auth: ", "client: ", "http: ", "oauth2: ", "signature is ", "user name "}

// proseWords go on with a sentence, as in "reading the token: open C:\token: access denied".
var proseWords = strings.Fields(`400 401 403 404 500 502 503 a access an and authentication basicauth cannot
	connection context could createfile denied dial does empty eof error etcdserver exec expired failed file for
	forbidden from get has http2 i/o illegal in invalid lookup missing must net/http no not of open or permission post
	rbac read refresh rejected request required resource rpc secrets serviceaccounts stat the timed timeout tls to token
	unable unauthorized unexpected unknown used with x509`)

// namesAPlace reports whether a key says only where a secret is, as tokenFile does.
func namesAPlace(key string) bool {
	return EndsInOneOf(key, "file", "path", "dir", "name")
}

// IsSecretName reports whether a key's name says that its value is a secret, and not just where one is.
func IsSecretName(key string) bool {
	return patterns().secretName.MatchString(key) && !namesAPlace(key)
}

// Blanker returns a replacer that blanks these secrets. One may be a part of another.
func Blanker(secrets []string) *strings.Replacer {
	longestFirst := slices.Clone(secrets)
	slices.SortFunc(longestFirst, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range longestFirst {
		pairs = append(pairs, secret, Blank)
	}
	return strings.NewReplacer(pairs...)
}

// EndsInOneOf reports whether s, in any letter case, has one of these lower-case suffixes.
func EndsInOneOf(s string, suffixes ...string) bool {
	s = strings.ToLower(s)
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

// looksLikeToken judges a run of base64's characters. Paths, pod names and GUIDs are such runs too, but they
// have no long part of letters and digits, and do not mix digits with both letter cases.
func looksLikeToken(run string) bool {
	const (
		longPart = 16
		longRun  = 24
	)
	isSeparator := func(r rune) bool { return strings.ContainsRune("_+/-", r) }
	for part := range strings.FieldsFuncSeq(run, isSeparator) {
		if len(part) >= longPart && strings.ContainsFunc(part, unicode.IsDigit) {
			return true
		}
	}
	hasBothCases := strings.ContainsFunc(run, unicode.IsUpper) && strings.ContainsFunc(run, unicode.IsLower)
	return len(run) >= longRun && hasBothCases && strings.ContainsFunc(run, unicode.IsDigit)
}

// Quote returns the start of a value from a file, for a message about that file.
func Quote(value string) string {
	return fmt.Sprintf("%.60q", Redact(value))
}

// Start returns the whole words of s that fit in limit bytes, so that no secret is cut in two.
func Start(s string, limit int) string {
	if len(s) < limit {
		return s
	}
	lastSpace := strings.LastIndexAny(s[:limit], " \n")
	return s[:lastSpace+1] + "..."
}
