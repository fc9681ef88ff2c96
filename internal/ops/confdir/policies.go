package confdir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
)

// addressKeys has the keys of a policy whose values are addresses or ranges, in lower case.
// Each leads to the type of policy that cannot do with an empty value, or to "" if all can.
var addressKeys = map[string]string{
	"destinationprefix": "route",
	"destinations":      "outboundnat",
	"exceptionlist":     "outboundnat",
	"exceptions":        "outboundnat",
	"localaddresses":    "",
	"nexthop":           "",
	"pa":                "",
	"provideraddress":   "",
	"remoteaddresses":   "",
	"vip":               "",
	"virtualip":         "",
}

// typeOf returns a policy's type in lower case, with one name for ROUTE of v1 and SDNRoute of v2.
func typeOf(policy jsonobj.Object) string {
	return strings.TrimPrefix(strings.ToLower(policy.Text("type")), "sdn")
}

// BadAddresses returns the values in an entry's policies that should be IPs or CIDRs, but are not.
func BadAddresses(c netconf.Config) []string {
	var bad []string
	for _, policy := range profile.Policies(c) {
		for _, member := range slices.Concat(policy, policy.Object("settings")) {
			neededBy, hasAddresses := addressKeys[strings.ToLower(member.Key)]
			if !hasAddresses {
				continue
			}
			mayBeEmpty := neededBy == "" || neededBy != typeOf(policy)
			for _, text := range stringsIn(member.Value) {
				if !isAddressList(text, mayBeEmpty) {
					bad = append(bad, fmt.Sprintf("%s has `%.60s`", member.Key, text))
				}
			}
		}
	}
	return bad
}

// isAddressList reports whether text has only IPs and CIDRs, with commas or dashes between them.
func isAddressList(text string, mayBeEmpty bool) bool {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '-' })
	if len(parts) == 0 {
		return mayBeEmpty
	}
	for _, part := range parts {
		if _, err := netconf.ParseIP(part); err != nil {
			return false
		}
	}
	return true
}

// stringsIn returns the strings in a JSON string or a list of strings. It returns nil for anything else.
func stringsIn(value json.RawMessage) []string {
	var one string
	if err := json.Unmarshal(value, &one); err == nil {
		return []string{one}
	}
	var list []string
	if err := json.Unmarshal(value, &list); err == nil {
		return list
	}
	return nil
}

// ServiceRanges returns the ranges that an entry's policies route as the cluster's Services.
func ServiceRanges(c netconf.Config) []netip.Prefix {
	var ranges []netip.Prefix
	for _, policy := range profile.Policies(c) {
		if typeOf(policy) != "route" {
			continue
		}
		destination := cmp.Or(policy.Text("destinationPrefix"), policy.Object("settings").Text("destinationPrefix"))
		prefix, err := netip.ParsePrefix(destination)
		// Some configs also route the node's own address in this way.
		if err == nil && !prefix.IsSingleIP() {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}
