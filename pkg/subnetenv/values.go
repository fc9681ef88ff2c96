package subnetenv

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// splitLine returns the key, in upper case, and the value of a line KEY=value. It also
// reads such a line as a shell or a batch file would have it. ok is false if there is no =.
func splitLine(line string) (key, value string, ok bool) {
	line = unquote(line)
	words := strings.Fields(line)
	if len(words) > 1 && slices.Contains([]string{"export", "set"}, strings.ToLower(words[0])) {
		line = unquote(strings.TrimPrefix(line, words[0]))
	}
	key, value, ok = strings.Cut(line, "=")
	value, _, _ = strings.Cut(value, "#")
	return strings.ToUpper(trim(key)), unquote(value), ok
}

// trim drops spaces, the invisible characters that pasting and DOS tools leave, and a character that is cut off.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\ufeff\u200b\x1a\x00\ufffd", r)
	})
}

// unquote trims s, and takes away one pair of single or double quotes.
func unquote(s string) string {
	s = trim(s)
	if len(s) < 2 {
		return s
	}
	startsWithQuote := s[0] == '"' || s[0] == '\''
	if startsWithQuote && s[len(s)-1] == s[0] {
		return trim(s[1 : len(s)-1])
	}
	return s
}

// parseNetworks returns the CIDRs of a list, and the list as flannel needs it, without spaces.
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

// isStartOfBool reports whether word could become true or false if more were written.
func isStartOfBool(word string) bool {
	word = strings.TrimLeft(word, `"'`)
	for _, whole := range []string{"true", "false"} {
		if strings.HasPrefix(whole, word) {
			return true
		}
	}
	return false
}
