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

// keptPaths returns the paths in a plugin entry whose values are saved, in lower case.
// The items of a list have the same path as the list.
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

// pathBelow returns the path of a key in the object at path.
// The entries of a list, and flannel's delegate, count as the top of a file.
func pathBelow(path, key string) string {
	// A key with a dot in it must not pass for a path.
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
	blank := json.RawMessage(`"` + text.Blank + `"`)
	isKept := slices.Contains(kept, path)
	leadsToKept := path == "" || slices.ContainsFunc(kept, func(k string) bool { return strings.HasPrefix(k, path+".") })
	if !isKept && !leadsToKept {
		return blank
	}

	if object, err := jsonobj.Parse(value); err == nil {
		if !leadsToKept {
			return blank
		}
		for i, m := range object {
			object[i].Value = blanked(pathBelow(path, m.Key), m.Value)
		}
		return object.Bytes()
	}

	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err == nil {
		for i := range items {
			items[i] = blanked(path, items[i])
		}
		list, _ := json.Marshal(items) // Each item is valid JSON.
		return list
	}

	if !isKept {
		return blank
	}
	var s string
	if err := json.Unmarshal(value, &s); err == nil {
		redacted, _ := json.Marshal(text.Redact(s)) // A string always encodes.
		return redacted
	}
	return value
}
