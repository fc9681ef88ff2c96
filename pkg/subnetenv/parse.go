package subnetenv

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hnsgate/hnsgate/pkg/textfile"
)

const (
	keyNetwork  = "FLANNEL_NETWORK"
	keySubnet   = "FLANNEL_SUBNET"
	keyNetwork6 = "FLANNEL_IPV6_NETWORK"
	keySubnet6  = "FLANNEL_IPV6_SUBNET"
	keyMTU      = "FLANNEL_MTU"
	keyIPMasq   = "FLANNEL_IPMASQ"
)

// Parse parses and validates the content of a subnet.env. As in flannel, unknown
// keys are ignored and the last of a repeated key counts. The error is an [*Error].
func Parse(data []byte) (Env, error) {
	text, savedAs := textfile.Decode(data)
	p := parser{lineOf: map[string]int{}}
	if savedAs != "" {
		p.env.Quirk = "it is saved as " + savedAs
	}
	lines := p.split(string(text))
	for i, line := range lines {
		if err := p.line(i+1, line); err != nil {
			if i == len(lines)-1 { // no line break follows, so more may come
				err.Err = fmt.Errorf("%w: %w", err.Err, ErrIncomplete)
			}
			return Env{}, err
		}
	}
	if err := p.validate(); err != nil {
		return Env{}, err
	}
	return p.env, nil
}

type parser struct {
	env    Env
	lineOf map[string]int
}

func (p *parser) quirk(what string) {
	if p.env.Quirk == "" {
		p.env.Quirk = what
	}
}

// split cuts text into lines. flannel knows LF and CRLF, but not CR alone.
func (p *parser) split(text string) []string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if strings.Contains(strings.TrimSuffix(text, "\r"), "\r") {
		p.quirk("its lines end in a bare carriage return")
	}
	return strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n")
}

func (p *parser) line(n int, raw string) *Error {
	line := trim(raw)
	if line == "" || line[0] == '#' {
		return nil
	}
	key, value, ok := strings.Cut(line, "=")
	if !ok {
		return &Error{Line: n, Err: fmt.Errorf("%.40q is not KEY=value", line)}
	}
	key = strings.ToUpper(trim(key))
	if words := strings.Fields(key); len(words) == 2 && words[0] == "EXPORT" {
		key = words[1]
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
		// flannel takes anything but "true" for false.
		p.env.IPMasq, err = parseBool(value)
		if p.env.IPMasq {
			plain = "true"
		}
	default:
		return nil
	}
	if err != nil {
		return &Error{Line: n, Key: key, Err: err}
	}
	plain = key + "=" + plain
	if raw != plain {
		p.quirk(fmt.Sprintf("line %d is %.60q, not %s", n, raw, plain))
	}
	p.lineOf[key] = n
	return nil
}

// trim also drops the invisible characters that pasting and DOS tools leave.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\ufeff\u200b\x1a", r)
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
		return netip.Prefix{}, fmt.Errorf("%.60q is not an IPv%d CIDR", value, version)
	}
	return prefix, nil
}

func parseMTU(value string) (uint32, error) {
	mtu, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a number of bytes", value)
	}
	return uint32(mtu), nil
}

// parseBool is stricter than strconv's, for which a cut-off "t" would pass.
func parseBool(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", value)
}

func (p *parser) validate() error {
	has := func(key string) bool { return p.lineOf[key] != 0 }
	v6 := has(keyNetwork6) || has(keySubnet6)
	v4 := has(keyNetwork) || has(keySubnet) || !v6

	var required []string
	if v4 {
		required = append(required, keyNetwork, keySubnet)
	}
	if v6 {
		required = append(required, keyNetwork6, keySubnet6)
	}
	for _, key := range append(required, keyMTU, keyIPMasq) {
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
	return &Error{
		Line: p.lineOf[subnetKey], Key: subnetKey,
		Err: &OutsideError{Env: p.env, Family: f},
	}
}
