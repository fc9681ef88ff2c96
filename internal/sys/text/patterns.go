package text

import (
	"regexp"
	"sync"
)

// These parts of a pattern match the names of secrets.
const (
	// After a secretWord or a scheme even a space may lead to a secret, as in: invalid token "x", or Negotiate x.
	secretWord = `passw(?:or)?d|passphrase|pwd|secret|token|credential|authorization|securestring|` +
		`(?:api|private|access|account)[_-]?key|key[_-]?data`
	scheme = `(?:\b|\\[nrt])(?:bearer|basic|negotiate|ntlm|digest|kerberos)`
	// A name with a secretEnding counts only where it is given a value, as in DB_PASS=x.
	secretEnding = `(?:pass|pw|key|auth|sig|signature|cookie|session(?:id)?|creds?|psk|jwt|passcode)\b`
	secretName   = `(?i:(?:` + secretWord + `)[\w.-]*|` + secretEnding + `)`
)

// These parts match what follows a name. A message is often quoted inside another,
// so any quote, tab or line break may be escaped, and more than once.
const (
	space        = `(?:[\pZ\p{Cc}]|\\+(?:[nrt]|u00a0))`
	anyQuote     = `(?:\\*["'])`
	yamlBlock    = `(?:[|>][+-]?` + space + `+)`
	assignment   = anyQuote + `?\]?` + space + `*(?:=>|:=|[=:>])` + space + `*` + yamlBlock + `?`
	colon        = space + `*[:=]` + space + `*`
	isOrWas      = `(?:value` + space + `+)?(?:is|was)(?:` + colon + `|` + space + `+)`
	betweenWords = space + `+(?:` + isOrWas + `|value` + colon + `)?`

	// An enclosed value is in quotes or brackets, which may never be closed.
	enclosed = `\\\\\\"(?:\\{7}.|\\{1,2}[^"\\]|\\{4}|[^\\])*(?:\\\\\\")?|` + // It is quoted in a quote in a quote.
		`\\"(?:\\\\\\.|\\[^"]|[^\\])*(?:\\")?|` + // It is quoted in a quote.
		`"(?:\\.|[^"\\])*"?|'(?:''|[^'])*'?|` + "`[^`]*`?|" +
		`\[\]\w+\{[^}]*\}?|\[[^\]]*\]?` // Go prints a list in these two ways.
	value = `(?i:` + scheme + space + `+)?(?:` + enclosed + `|\S+)`
)

// These parts match a pair, such as {"name": "A", "value": "b"} or its like in YAML, Go and PowerShell.
const (
	pairName      = `(?:name|key)` + assignment + anyQuote + `?(?P<name>[\w.-]+)` + anyQuote + `?`
	pairSeparator = `(?:[,;]|` + space + `)+` + anyQuote + `?`
	valueKey      = `value` + assignment
	// A bare value ends at a space, or where the next field of a Go struct starts.
	bareValue = `(?P<value>[^\s"'\\\[]\S*?)(?:\s|$|,ValueFrom:|,\})`

	nameThenEnclosed = `(?i)` + pairName + pairSeparator + valueKey + `(?P<value>` + enclosed + `)`
	nameThenBare     = `(?i)` + pairName + pairSeparator + valueKey + bareValue
	valueThenName    = `(?i)` + valueKey + `(?P<value>` + enclosed + `|\S+?)` + pairSeparator + pairName
)

// secretPatterns are all that [Redact] looks for.
type secretPatterns struct {
	// refusedURL has three groups: a quoted URL up to its first colon after the scheme, its rest, and what follows it.
	refusedURL *regexp.Regexp
	// Each of refusedParts has a group on either side of the part of a URL that Go quotes again.
	refusedParts []*regexp.Regexp
	// userInfo matches user:password@ with a scheme or without, and scheme://token@. Its groups are no secrets.
	userInfo   *regexp.Regexp
	pairs      []*regexp.Regexp
	labels     []label
	privateKey *regexp.Regexp
	// credential matches a JWT, a bootstrap token and RKE2's token.
	credential *regexp.Regexp
	base64Run  *regexp.Regexp

	secretName  *regexp.Regexp
	endsInSpace *regexp.Regexp
	firstWord   *regexp.Regexp
	oneEscape   *regexp.Regexp
	// endsInPath matches a last word that has a drive, or a backslash that escapes nothing.
	endsInPath *regexp.Regexp
}

// patterns compiles them on their first use, so that a pod that starts never pays for that.
var patterns = sync.OnceValue(func() secretPatterns {
	return secretPatterns{
		refusedURL: regexp.MustCompile(`((?:parse|address) \\*"\w+://[^/\s:"]*:)(.*?)(\\*": (?:invalid port)?)`),
		refusedParts: []*regexp.Regexp{
			regexp.MustCompile(`(?i)(invalid port \\*":).*?(\\*"(?: after host|[\s,:;)]|\\*"|$)|$)`),
			regexp.MustCompile(`(invalid URL escape \\*")%.{0,3}?(\\*")`),
		},
		userInfo: regexp.MustCompile(
			`(://[^/\s:@"]*:)(?:[^\s"]|"[^\s,:}\]])*@|(://)[^/\s:@"]+@|(\w:)[^\s"/][^\s"]*@`),
		pairs: []*regexp.Regexp{
			regexp.MustCompile(nameThenEnclosed),
			regexp.MustCompile(nameThenBare),
			regexp.MustCompile(valueThenName),
		},
		labels:      compileLabels(),
		credential:  regexp.MustCompile(`\b(?:eyJ[\w-]+(?:\.[\w-]*)+|[a-z0-9]{6}\.[a-z0-9]{16}\b|K10[0-9a-f]+::\S+)`),
		privateKey:  regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*`),
		base64Run:   regexp.MustCompile(`[\w+/-]{16,}=*`),
		secretName:  regexp.MustCompile(secretName),
		endsInSpace: regexp.MustCompile(space + `$`),
		firstWord:   regexp.MustCompile(`^\S+`),
		oneEscape:   regexp.MustCompile(`^\\+[nrt]$`),
		endsInPath:  regexp.MustCompile(`(?:\b[A-Za-z]:\\|\\[^nrtu"'\\\s])[^\s"']*$`),
	}
})

func compileLabels() []label {
	oneValue := regexp.MustCompile(`^` + value)
	return []label{
		{ // An HTTP header of any scheme is a secret up to the end of its line.
			start:  regexp.MustCompile(`(?i)(authorization|(?:www|proxy|x)-authenticate|cookie)(` + assignment + `)`),
			secret: regexp.MustCompile(`^(?:` + enclosed + `|.+)`),
		},
		{ // Any part of a URL's query may be a secret.
			start:  regexp.MustCompile(`([?&])([\w.%-]+=)`),
			secret: regexp.MustCompile(`^[^&\s"']+`),
		},
		{ // curl takes -u user:password.
			start:  regexp.MustCompile(`(\s(?:-u|--(?:proxy-)?user))([ =]+[^\s:]+:)`),
			secret: regexp.MustCompile(`^\S+`),
		},
		{ // A key has a value, as in token=x, "token": "x" and <token>x.
			start:  regexp.MustCompile(`(` + secretName + `)(` + assignment + `)`),
			secret: oneValue,
		},
		{ // A flag has a value, as in --token x.
			start:  regexp.MustCompile(`((?:^|\s)--?[\w-]*` + secretName + `)(` + space + `+)`),
			secret: oneValue,
		},
		{ // A sentence names a secret, as in "invalid token x" and "the password is: x".
			start:  regexp.MustCompile(`(?i)((?:` + secretWord + `)s?|` + scheme + `)(` + betweenWords + `)`),
			secret: oneValue,
		},
		{ // A prompt says whose password follows, as in "password for bob: x".
			start:  regexp.MustCompile(`(?i)(passw(?:or)?d|passphrase)( for \S+:` + space + `+)`),
			secret: oneValue,
		},
	}
}
