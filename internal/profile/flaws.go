package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Flaw is a mistake in a config that does not keep a pod from starting, but from working.
type Flaw struct{ Seen, Remedy string }

// Flaws returns the known mistakes in an entry whose needs are n.
func Flaws(c netconf.Config, n Needs) (flaws []Flaw) {
	attaching, name := c.Entry, netconf.PluginName(c.Plugin)
	if n.SubnetFile != "" {
		attaching = c.Entry.Object("delegate")
		name = cmp.Or(netconf.Type(attaching), "win-bridge")
	}
	if c.IsComplete() && strings.HasPrefix(name, "win-") && string(attaching.Get("apiVersion")) != "2" {
		flaws = append(flaws, Flaw{
			name + ` lacks "apiVersion": 2, so under containerd it attaches pods in the way meant for Docker`,
			`add "apiVersion": 2 beside its type`,
		})
	}
	if name := c.Entry.Text("name"); n.Boot && name != n.Network && strings.EqualFold(name, n.Network) {
		flaws = append(flaws, Flaw{
			fmt.Sprintf("the config is named %s, but the HNS network is %s, "+
				"so the plugin looks for a network that start-up never makes", name, n.Network),
			fmt.Sprintf(`set "name" to %q`, n.Network),
		})
	}
	return flaws
}

// addressKeys are those of a policy whose values are addresses or ranges, and whether each may be empty.
var addressKeys = map[string]bool{
	"exceptionlist": false, "exceptions": false, "destinationprefix": false, "destinations": false,
	"provideraddress": true, "pa": true, "vip": true, "virtualip": true, "nexthop": true,
	"localaddresses": true, "remoteaddresses": true,
}

// BadAddresses returns the values in an entry's policies that should be IPs or CIDRs, but are not.
func BadAddresses(entry jsonobj.Object) (bad []string) {
	isWrong := func(address string) bool {
		_, err := netconf.ParseIP(address)
		return err != nil
	}
	for _, value := range policies(entry) {
		for _, member := range slices.Concat(value, value.Object("settings")) {
			mayBeEmpty, hasAddresses := addressKeys[strings.ToLower(member.Key)]
			if !hasAddresses {
				continue
			}
			for _, text := range stringsIn(member.Value) {
				parts := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '-' })
				if slices.ContainsFunc(parts, isWrong) || len(parts) == 0 && !mayBeEmpty {
					bad = append(bad, fmt.Sprintf("%s has `%.60s`", member.Key, text))
				}
			}
		}
	}
	return bad
}

// stringsIn reads a JSON string or a list of strings. It returns nil for anything else.
func stringsIn(value json.RawMessage) (list []string) {
	var one string
	if json.Unmarshal(value, &one) == nil {
		return []string{one}
	}
	if json.Unmarshal(value, &list) != nil {
		return nil
	}
	return list
}

// ServiceRanges returns the ranges that an entry's policies route as the cluster's Services.
func ServiceRanges(entry jsonobj.Object) (ranges []netip.Prefix) {
	for _, value := range policies(entry) {
		destination := cmp.Or(value.Text("destinationPrefix"), value.Object("settings").Text("destinationPrefix"))
		// Some configs also route the node's own address in this way.
		if prefix, err := netip.ParsePrefix(destination); err == nil && !prefix.IsSingleIP() {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}
