package subnetenv

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
	env, err := parseAsFlannel(data)
	if err == nil || errors.As(err, new(*OutsideError)) {
		return env, err
	}
	return parseAsMeant(data)
}

// parseAsFlannel reads only the lines that flannel's plugin reads.
func parseAsFlannel(data []byte) (Env, error) {
	p := parser{onlyExactKeys: true}
	return p.parse(strings.ReplaceAll(string(data), "\r\n", "\n"))
}

// parseAsMeant reads a file that a person has saved, in any common encoding and spelling.
func parseAsMeant(data []byte) (Env, error) {
	var p parser
	decoded, savedAs := textfile.Decode(data)
	if savedAs != "" {
		p.quirk("it is saved as " + savedAs)
	}
	content := strings.ReplaceAll(string(decoded), "\r\n", "\n")
	// flannel knows only LF and CRLF. A CR at the very end may be half of a CRLF.
	if strings.Contains(strings.TrimSuffix(content, "\r"), "\r") {
		p.quirk("its lines end in a bare carriage return")
	}
	return p.parse(strings.ReplaceAll(content, "\r", "\n"))
}

// A parser reads one file.
type parser struct {
	// onlyExactKeys ignores a line that does not start with exactly KEY=, as flannel does.
	onlyExactKeys bool

	env Env
	// lineOf has the number of the line that last set each key.
	lineOf map[string]int
	// masqQuirk is set if the last FLANNEL_IPMASQ means true, but flannel reads it as false.
	masqQuirk string
	// stray is the error for the first whole line that is not KEY=value.
	stray *Error
}

// line is one line of the file.
type line struct {
	number int
	raw    string
	// mayBeCut is true if no line break follows, so that the writer may not have finished.
	mayBeCut bool
}

func (p *parser) parse(content string) (Env, error) {
	p.lineOf = map[string]int{}
	lines := strings.Split(strings.TrimSuffix(content, "\r"), "\n")
	for i, raw := range lines {
		l := line{number: i + 1, raw: raw, mayBeCut: i == len(lines)-1}
		if err := p.readLine(l); err != nil {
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

// quirk keeps the first quirk. It must not quote the file, which may have anything in it.
func (p *parser) quirk(what string) {
	if p.env.Quirk == "" {
		p.env.Quirk = what
	}
}

// warn keeps the first warning. It must not quote the file either.
func (p *parser) warn(what string) {
	if p.env.Warning == "" {
		p.env.Warning = what
	}
}

func (p *parser) readLine(l line) error {
	if slices.Contains(keys, l.raw) {
		// flannel panics on such a line.
		p.quirk(fmt.Sprintf("line %d has a key and no =", l.number))
	}
	trimmed := trim(l.raw)
	if trimmed == "" || trimmed[0] == '#' {
		if strings.Contains(l.raw, "\x00") {
			p.warn(fmt.Sprintf("line %d has NUL bytes, which flannel ignores", l.number))
		}
		return nil
	}

	key, value, ok := splitLine(trimmed)
	if !ok || strings.ContainsAny(key, " \x00") {
		p.ignore(l)
		return nil
	}
	if !slices.Contains(keys, key) {
		return nil
	}
	if p.onlyExactKeys && !strings.HasPrefix(l.raw, key+"=") {
		p.ignore(l)
		return nil
	}

	plain, err := p.set(l, key, value)
	if err != nil {
		if l.mayBeCut {
			err = fmt.Errorf("%w: %w", err, ErrIncomplete)
		}
		return &Error{Line: l.number, Key: key, Err: err}
	}
	p.lineOf[key] = l.number
	p.noteSpelling(l, key, plain)
	return nil
}

// ignore passes over a line that is not KEY=value.
func (p *parser) ignore(l line) {
	p.warn(fmt.Sprintf("line %d is not KEY=value, so flannel ignores it", l.number))
	if p.stray == nil && !l.mayBeCut {
		p.stray = &Error{Line: l.number, Err: fmt.Errorf("%s is not KEY=value", text.Quote(trim(l.raw)))}
	}
}

// set stores the value of a known key. It returns a spelling of that value which flannel reads correctly.
func (p *parser) set(l line, key, value string) (plain string, err error) {
	plain = value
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
		plain, err = p.setIPMasq(l, value)
	}
	return plain, err
}

// setIPMasq is set for FLANNEL_IPMASQ. Like flannel, it takes any word but true for false,
// unless the file may have been cut off in that word.
func (p *parser) setIPMasq(l line, value string) (plain string, err error) {
	word := strings.ToLower(value)
	p.env.IPMasq = word == "true"
	if p.env.IPMasq {
		return "true", nil
	}
	if word != "false" {
		if l.mayBeCut && isStartOfBool(word) {
			return "", fmt.Errorf("%s is neither true nor false", text.Quote(value))
		}
		p.warn(fmt.Sprintf("line %d: %s is neither true nor false, which flannel reads as false", l.number, keyIPMasq))
	}
	// flannel reads any spelling of false correctly, so the one in the file will do.
	return strings.TrimPrefix(l.raw, keyIPMasq+"="), nil
}

// noteSpelling records a quirk if the line is not exactly key=plain.
func (p *parser) noteSpelling(l line, key, plain string) {
	quirk := ""
	if l.raw != key+"="+plain {
		quirk = fmt.Sprintf("line %d is not written plainly as %s=value", l.number, key)
	}
	if key == keyIPMasq && p.onlyExactKeys {
		// flannel accepts such a line, so a later one may put it right.
		p.masqQuirk = quirk
		return
	}
	p.quirk(quirk)
}
