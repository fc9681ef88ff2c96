package saved

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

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
		hnsgate/chain.after hnsgate/chain.sum`)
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

// config returns the part of a config at path, with every key and only the values that judging needs.
// r remembers the others, to blank them in messages too.
func (r *redactor) config(path string, value json.RawMessage) json.RawMessage {
	isBelowPath := func(kept string) bool { return strings.HasPrefix(kept, path+".") }
	leadsToKept := path == "" || slices.ContainsFunc(r.kept, isBelowPath)
	isKept := slices.Contains(r.kept, path)
	var items []json.RawMessage
	object, notObject := jsonobj.Parse(value)
	switch {
	case notObject == nil && leadsToKept:
		for i, m := range object {
			object[i].Value = r.config(pathBelow(path, m.Key), m.Value)
		}
		return object.Bytes()
	case (isKept || leadsToKept) && json.Unmarshal(value, &items) == nil:
		for i := range items {
			items[i] = r.config(path, items[i])
		}
		list, _ := json.Marshal(items) // they are valid
		return list
	case isKept && notObject != nil:
		return json.RawMessage(withoutURLPasswords(string(value)))
	}
	r.rememberValues(value)
	return json.RawMessage(`"` + blank + `"`)
}

func (r *redactor) rememberValues(value json.RawMessage) {
	const shortest = 4 // a shorter one would match everywhere
	var items []json.RawMessage
	if object, err := jsonobj.Parse(value); err == nil {
		for _, m := range object {
			r.rememberValues(m.Value)
		}
	} else if json.Unmarshal(value, &items) == nil {
		for _, item := range items {
			r.rememberValues(item)
		}
	} else if text := string(value); text != "true" && text != "false" {
		_ = json.Unmarshal(value, &text) // a number stays as it is
		if len(text) >= shortest {
			// A message may have it as JSON spells it.
			r.secrets = append(r.secrets, text, strings.Trim(string(value), `"`))
		}
	}
}
