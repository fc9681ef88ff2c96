package profile

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// Policies returns the values of an entry's endpoint policies, in their v2 or v1 form.
// flannel passes on only those inside its delegate.
func Policies(c netconf.Config) []jsonobj.Object {
	parent := c.Entry
	if isFlannel(c.Plugin) {
		parent = parent.Object("delegate")
	}
	var values []jsonobj.Object
	for _, policy := range slices.Concat(parent.Objects("policies"), parent.Objects("additionalArgs")) {
		values = append(values, policy.Object("value"))
	}
	return values
}

// providerAddress returns the node's IP as the policies have it, or zero. Templates sometimes leave it empty.
func providerAddress(c netconf.Config) netip.Prefix {
	for _, value := range Policies(c) {
		var address string
		switch strings.ToLower(value.Text("type")) {
		case "provideraddress":
			address = value.Object("settings").Text("providerAddress")
		case "pa":
			address = value.Text("pa")
		}
		ip, err := netconf.ParseIP(address)
		if err == nil && !ip.Addr().IsUnspecified() {
			return ip
		}
	}
	return netip.Prefix{}
}
