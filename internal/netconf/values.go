package netconf

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/text"
)

// ParseDuration reads a Go duration or a number of seconds, neither negative.
func ParseDuration(v string) (time.Duration, error) {
	v = strings.TrimSpace(v)
	spelled := v
	if seconds, err := strconv.ParseFloat(v, 64); err == nil {
		spelled = fmt.Sprintf("%.9fs", seconds)
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d < 0 {
		return 0, fmt.Errorf(`%s is not a duration of 0 or more, such as "20s" or 20`, text.Quote(v))
	}
	return d, nil
}

// ParseIP reads a CIDR, or an address as a /32 or /128.
func ParseIP(v string) (netip.Prefix, error) {
	v = strings.TrimSpace(v)
	if ip, err := netip.ParseAddr(v); err == nil {
		ip = ip.Unmap()
		return ip.Prefix(ip.BitLen())
	}
	prefix, err := netip.ParsePrefix(v)
	if err != nil {
		return prefix, fmt.Errorf("%s is neither an IP address nor a CIDR", text.Quote(v))
	}
	return prefix, nil
}
