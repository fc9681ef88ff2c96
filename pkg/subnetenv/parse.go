package subnetenv

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hnsgate/hnsgate/internal/sys/text"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

const (
	keyNetwork  = "FLANNEL_NETWORK"
	keySubnet   = "FLANNEL_SUBNET"
	keyNetwork6 = "FLANNEL_IPV6_NETWORK"
	keySubnet6  = "FLANNEL_IPV6_SUBNET"
	keyMTU      = "FLANNEL_MTU"
	keyIPMasq   = "FLANNEL_IPMASQ"
)

var keys = []string{keyNetwork, keySubnet, keyNetwork6, keySubnet6, keyMTU, keyIPMasq}

// Parse parses and validates the content of a subnet.env. As in flannel, other
// lines are ignored and the last of a repeated key counts. The error is an [*Error].
func Parse(data []byte) (Env, error) {
	// If the lines that flannel reads make a whole lease, no other line may change or spoil it.
	asFlannel := parser{onlyExactKeys: true}
	env, err := asFlannel.parse(strings.ReplaceAll(string(data), "\r\n", "\n"))
	if err == nil || errors.As(err, new(*OutsideError)) {
		return env, err
	}

	var p parser
	decoded, savedAs := textfile.Decode(data)
	if savedAs != "" {
		p.quirk("it is saved as " + savedAs)
	}
	content := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	if strings.Contains(strings.TrimSuffix(content, "\r"), "\r") { // flannel knows LF and CRLF
		p.quirk("its lines end in a bare carriage return")
	}
	return p.parse(strings.ReplaceAll(content, "\r", "\n"))
}

type parser struct {
	onlyExactKeys bool

	env       Env
	lineOf    map[string]int
	masqQuirk string // the last FLANNEL_IPMASQ means true, and flannel reads it as false
	stray     *Error // the first whole line that is not KEY=value
}

func (p *parser) parse(content string) (Env, error) {
	p.lineOf = map[string]int{}
	lines := strings.Split(strings.TrimSuffix(content, "\r"), "\n")
	for i, line := range lines {
		mayBeCut := i == len(lines)-1 // no line break follows, so more may come
		if err := p.line(i+1, line, mayBeCut); err != nil {
			if mayBeCut {
				err.Err = fmt.Errorf("%w: %w", err.Err, ErrIncomplete)
			}
			return Env{}, err
		}
	}
	p.env.LosesIPMasq = p.env.Quirk == "" && p.masqQuirk != ""
	p.quirk(p.masqQuirk)
	if err := p.validate(); err != nil {
		return Env{}, err
	}
	return p.env, nil
}

// Neither a quirk nor a warning quotes the file, which may have anything in it.
func (p *parser) quirk(what string) { p.env.Quirk = cmp.Or(p.env.Quirk, what) }
func (p *parser) warn(what string)  { p.env.Warning = cmp.Or(p.env.Warning, what) }

// splitLine reads KEY=value, also as a shell or a batch file would have it. The key is in upper case.
func splitLine(line string) (key, value string, ok bool) {
	line = unquote(line)
	words := strings.Fields(line)
	if len(words) > 1 && slices.Contains([]string{"export", "set"}, strings.ToLower(words[0])) {
		line = unquote(strings.TrimPrefix(line, words[0]))
	}
	key, value, ok = strings.Cut(line, "=")
	return strings.ToUpper(trim(key)), value, ok
}

func (p *parser) line(n int, raw string, mayBeCut bool) *Error {
	line := trim(raw)
	if slices.Contains(keys, raw) { // flannel panics on such a line
		p.quirk(fmt.Sprintf("line %d has a key and no =", n))
	}
	if line == "" || line[0] == '#' {
		if strings.Contains(raw, "\x00") {
			p.warn(fmt.Sprintf("line %d has NUL bytes, which flannel ignores", n))
		}
		return nil
	}
	key, value, ok := splitLine(line)
	isIgnored := p.onlyExactKeys && slices.Contains(keys, key) && !strings.HasPrefix(raw, key+"=")
	if !ok || isIgnored || strings.ContainsAny(key, " \x00") {
		p.warn(fmt.Sprintf("line %d is not KEY=value, so flannel ignores it", n))
		if p.stray == nil && !mayBeCut {
			p.stray = &Error{Line: n, Err: fmt.Errorf("%s is not KEY=value", text.Quote(line))}
		}
		return nil
	}
	value, _, _ = strings.Cut(value, "#")
	value = unquote(value)

	plain, err := value, error(nil) // plain is a spelling of value that flannel reads
	switch key {
	case keyNetwork:
		p.env.IPv4.Networks, plain, err = parseNetworks(value, 4)
	case keyNetwork6:
		p.env.IPv6.Networks, plain, err = parseNetworks(value, 6)
	case keySubnet:
		p.env.IPv4.Subnet, err = parsePrefix(value, 4)
	case keySubnet6:
		p.env.IPv6.Subnet, err = parsePrefix(value, 6)
	case keyMTU:
		p.env.MTU, err = parseMTU(value)
	case keyIPMasq:
		plain, err = p.parseIPMasq(n, value, mayBeCut)
		if plain == "" && strings.HasPrefix(raw, key+"=") {
			plain = strings.TrimPrefix(raw, key+"=") // flannel reads any spelling of false
		}
	default:
		return nil
	}
	if err != nil {
		return &Error{Line: n, Key: key, Err: err}
	}
	quirk := ""
	if raw != key+"="+plain {
		quirk = fmt.Sprintf("line %d is not written plainly as %s=value", n, key)
	}
	if key == keyIPMasq && p.onlyExactKeys {
		p.masqQuirk = quirk
	} else {
		p.quirk(quirk)
	}
	p.lineOf[key] = n
	return nil
}

// trim also drops the invisible characters that pasting and DOS tools leave, and a character that is cut off.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\ufeff\u200b\x1a\x00\ufffd", r)
	})
}

func unquote(s string) string {
	s = trim(s)
	if len(s) > 1 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		return trim(s[1 : len(s)-1])
	}
	return s
}

func parseNetworks(value string, version int) (networks []netip.Prefix, plain string, err error) {
	items := strings.Split(value, ",")
	for i := range items {
		items[i] = trim(items[i])
		network, err := parsePrefix(items[i], version)
		if err != nil {
			return nil, "", err
		}
		networks = append(networks, network)
	}
	return networks, strings.Join(items, ","), nil
}

func parsePrefix(value string, version int) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(value)
	if err != nil || prefix.Addr().Is4() != (version == 4) || prefix.Addr().Is4In6() {
		return netip.Prefix{}, fmt.Errorf("%s is not an IPv%d CIDR", text.Quote(value), version)
	}
	return prefix, nil
}

func parseMTU(value string) (uint32, error) {
	mtu, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is not a number of bytes", text.Quote(value))
	}
	return uint32(mtu), nil
}

// parseIPMasq takes anything but true for false, as flannel does, unless the file may have been cut
// off in that word. plain is the one spelling that flannel reads as true, and empty for false.
func (p *parser) parseIPMasq(n int, value string, mayBeCut bool) (plain string, err error) {
	word := strings.ToLower(value)
	p.env.IPMasq = word == "true"
	isStartOf := func(whole string) bool { return strings.HasPrefix(whole, strings.TrimLeft(word, `"'`)) }
	switch {
	case word == "true":
		return word, nil
	case word == "false":
	case mayBeCut && (isStartOf("true") || isStartOf("false")):
		return "", fmt.Errorf("%s is neither true nor false", text.Quote(value))
	default:
		p.warn(fmt.Sprintf("line %d: %s is neither true nor false, which flannel reads as false", n, keyIPMasq))
	}
	return "", nil
}

func (p *parser) validate() error {
	has := func(key string) bool { return p.lineOf[key] != 0 }
	v6 := has(keyNetwork6) || has(keySubnet6)
	if has(keyNetwork) && has(keySubnet) && has(keyNetwork6) != has(keySubnet6) { // flannel makes do with IPv4
		p.warn(fmt.Sprintf("it has only one of %s and %s, so pods get no IPv6", keyNetwork6, keySubnet6))
		p.env.IPv6, v6 = Family{}, false
	}
	v4 := has(keyNetwork) || has(keySubnet) || !v6

	var required []string
	if v4 {
		required = append(required, keyNetwork, keySubnet)
	}
	if v6 {
		required = append(required, keyNetwork6, keySubnet6)
	}
	for _, key := range append(required, keyMTU, keyIPMasq) {
		if !has(key) && p.stray != nil { // that line was probably meant for it, and no waiting helps
			return p.stray
		}
		if !has(key) {
			return &Error{Key: key, Err: ErrIncomplete}
		}
	}
	return cmp.Or(p.contained(p.env.IPv4, keySubnet), p.contained(p.env.IPv6, keySubnet6))
}

func (p *parser) contained(f Family, subnetKey string) error {
	inside := func(n netip.Prefix) bool { return n.Bits() <= f.Subnet.Bits() && n.Contains(f.Subnet.Addr()) }
	if !f.Subnet.IsValid() || slices.ContainsFunc(f.Networks, inside) {
		return nil
	}
	return &Error{Line: p.lineOf[subnetKey], Key: subnetKey, Err: &OutsideError{Env: p.env, Family: f}}
}
