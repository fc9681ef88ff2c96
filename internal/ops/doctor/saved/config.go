package saved

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/text"
)

var kept = keptPaths()

// keptPaths are those of a plugin entry whose values stay, in lower case. A list adds nothing to a path.
func keptPaths() []string {
	paths := strings.Fields(`name type cniversion cniversions apiversion mode subnetfile datadir mtu
		nodename_file nodename_file_optional vxlan_vni windows_use_single_network
		capabilities.dns capabilities.portmappings dns.nameservers dns.search
		ipam.type ipam.datadir ipam.subnet ipam.rangestart ipam.rangeend ipam.gateway ipam.routes.dst ipam.routes.gw
		ipam.ranges.subnet ipam.ranges.rangestart ipam.ranges.rangeend ipam.ranges.gateway
		policies.name policies.value.type policies.value.pa
		policies.value.exceptionlist policies.value.destinationprefix policies.value.needencap
		policies.value.settings.exceptions policies.value.settings.destinations policies.value.settings.needencap
		policies.value.settings.destinationprefix policies.value.settings.provideraddress
		hnsgate/chain.after hnsgate/chain.enforcingtimeout`)
	for _, key := range netconf.Keys() {
		paths = append(paths, "readiness."+strings.ToLower(key))
	}
	return paths
}

// pathBelow treats the entries of a list, and flannel's delegate, like the top of a file.
func pathBelow(path, key string) string {
	key = strings.ReplaceAll(strings.ToLower(key), ".", "?")
	switch {
	case path != "":
		return path + "." + key
	case key == "plugins", key == "delegate":
		return ""
	case key == "additionalargs":
		return "policies"
	}
	return key
}

// blanked returns the part of a config at path, with every key and only the values that are known to be no secret.
func blanked(path string, value json.RawMessage) json.RawMessage {
	isBelowPath := func(other string) bool { return strings.HasPrefix(other, path+".") }
	leadsToKept := path == "" || slices.ContainsFunc(kept, isBelowPath)
	isKept := slices.Contains(kept, path)
	var items []json.RawMessage
	object, notObject := jsonobj.Parse(value)
	switch {
	case notObject == nil && leadsToKept:
		for i, m := range object {
			object[i].Value = blanked(pathBelow(path, m.Key), m.Value)
		}
		return object.Bytes()
	case (isKept || leadsToKept) && json.Unmarshal(value, &items) == nil:
		for i := range items {
			items[i] = blanked(path, items[i])
		}
		list, _ := json.Marshal(items) // they are valid
		return list
	case isKept && notObject != nil:
		var s string
		if json.Unmarshal(value, &s) == nil {
			value, _ = json.Marshal(text.Redact(s))
		}
		return value
	}
	return json.RawMessage(`"` + text.Blank + `"`)
}
