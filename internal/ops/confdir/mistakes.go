package confdir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// Flaw is a mistake in a config that does not keep a pod from starting, but from working.
type Flaw struct{ Seen, Remedy string }

// Flaws returns the known mistakes in an entry whose needs are n.
func Flaws(c netconf.Config, n gate.Needs) (flaws []Flaw) {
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

// addressKeys are those of a policy whose values are addresses or ranges, and the
// type of policy, if any, that cannot do with an empty one.
var addressKeys = map[string]string{
	"exceptionlist": "outboundnat", "exceptions": "outboundnat", "destinations": "outboundnat",
	"destinationprefix": "route", "provideraddress": "", "pa": "", "vip": "", "virtualip": "", "nexthop": "",
	"localaddresses": "", "remoteaddresses": "",
}

// typeOf has one name for ROUTE of v1 and SDNRoute of v2.
func typeOf(policy jsonobj.Object) string {
	return strings.TrimPrefix(strings.ToLower(policy.Text("type")), "sdn")
}

// BadAddresses returns the values in an entry's policies that should be IPs or CIDRs, but are not.
func BadAddresses(c netconf.Config) (bad []string) {
	isWrong := func(address string) bool {
		_, err := netconf.ParseIP(address)
		return err != nil
	}
	for _, value := range profile.Policies(c) {
		for _, member := range slices.Concat(value, value.Object("settings")) {
			neededBy, hasAddresses := addressKeys[strings.ToLower(member.Key)]
			if !hasAddresses {
				continue
			}
			for _, text := range stringsIn(member.Value) {
				parts := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '-' })
				if slices.ContainsFunc(parts, isWrong) || len(parts) == 0 && neededBy != "" && neededBy == typeOf(value) {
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
func ServiceRanges(c netconf.Config) (ranges []netip.Prefix) {
	for _, value := range profile.Policies(c) {
		destination := cmp.Or(value.Text("destinationPrefix"), value.Object("settings").Text("destinationPrefix"))
		// Some configs also route the node's own address in this way.
		if prefix, err := netip.ParsePrefix(destination); err == nil && !prefix.IsSingleIP() && typeOf(value) == "route" {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

// WhyNotWrappable is for a file in which the program finds nothing to wrap. kind is the type of its first entry.
func WhyNotWrappable(p profile.Profile, path, kind string) (reason, remedy string) {
	isFlannels := strings.Contains(kind, "flannel") || strings.HasPrefix(kind, "win-") || strings.HasPrefix(kind, "sdn")
	reason = fmt.Sprintf("%s is a config for %s, which %s does not wrap", path, kind, p.Name)
	switch {
	case kind == "nat":
		return path + " is a NAT config, probably left by containerd's installer",
			"delete it: it sorts first, so pods get NAT addresses in place of the cluster's"
	case strings.Contains(kind, "calico") && p.Name != "calico-win":
		return reason, "use calico-win"
	case isFlannels && p.Name != "flannel-win":
		return reason, "use flannel-win"
	}
	return reason, "if it is a leftover delete it; otherwise put a gate-only entry in it by hand"
}

// PluginNames returns all that an ADD of this file runs, except the wrapper. n are the needs of its entry.
func PluginNames(p profile.Profile, file netconf.File, n gate.Needs) []string {
	names := append([]string{netconf.PluginName(n.Plugin)}, n.Delegates...)
	for _, entry := range file.Entries {
		name := netconf.Type(entry)
		if !p.IsWrapper(entry) {
			names = append(names, name, netconf.Type(entry.Object("ipam")))
		}
		if slices.Contains(p.Plugins, name) { // it may stand beside a gate-only entry
			conf := netconf.Config{Settings: netconf.Settings{Plugin: name}, Entry: entry}
			names = append(names, p.Needs(conf).Delegates...)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// MisplacedKeys returns the keys of the readiness block that stand beside it, where they have no effect.
func MisplacedKeys(c netconf.Config) []string {
	return slices.DeleteFunc(netconf.Keys(), func(key string) bool { return c.Entry.Get(key) == nil })
}

// ChainMistake is a fault in how our entry stands beside the real plugin's in one list.
type ChainMistake struct {
	Seen, Remedy string
	// IsMismatch means that the gate is in the right place, but waits for something that the real plugin does not use.
	IsMismatch bool `json:",omitzero"`
}

// ChainMistakeIn examines a file that names this program. ours is that entry. The result is zero if all is well.
func ChainMistakeIn(p profile.Profile, file netconf.File, ours netconf.Config) ChainMistake {
	ourIndex, realIndex := p.WrapperIn(file), p.WrappableIn(file)
	if ourIndex < 0 || realIndex < 0 || !ours.GateOnly && ours.Source != "" {
		return ChainMistake{}
	}
	name, realEntry := file.Entries[ourIndex].Text("type"), file.Passed(realIndex)
	plugin := netconf.Type(realEntry)
	entry := string(gateEntry(p, name, realEntry).Bytes())
	switch {
	case !ours.GateOnly:
		return ChainMistake{
			Seen: fmt.Sprintf("the %s entry has no gateOnly in its readiness block, so it runs %s itself, "+
				"although the list has its own %s entry", name, ours.Plugin, plugin),
			Remedy: fmt.Sprintf("replace it with %s, ahead of the %s entry", entry, plugin),
		}
	case ourIndex > realIndex:
		return ChainMistake{
			Seen:   fmt.Sprintf("the gateOnly entry comes after the %s entry, so pods are attached before it waits", plugin),
			Remedy: fmt.Sprintf("move it ahead of the %s entry", plugin),
		}
	}

	asReal := netconf.Config{Settings: ours.Settings, Entry: realEntry}
	asReal.Plugin, asReal.GateOnly = plugin, false
	key := differingKey(p.Needs(ours), p.Needs(asReal))
	if key == "" {
		return ChainMistake{}
	}
	return ChainMistake{
		Seen:       fmt.Sprintf("the gateOnly entry waits for something that the %s entry does not use", plugin),
		Remedy:     fmt.Sprintf("give it the same %s as the %s entry: %s", key, plugin, entry),
		IsMismatch: true,
	}
}

func gateEntry(p profile.Profile, name string, realEntry jsonobj.Object) jsonobj.Object {
	entry := jsonobj.Object{}.WithText("type", name)
	for _, key := range []string{"subnetFile", "mode"} {
		if value := realEntry.Text(key); value != "" {
			entry = entry.WithText(key, value)
		}
	}
	readiness := jsonobj.Object{}.With("gateOnly", []byte("true"))
	if plugin := netconf.Type(realEntry); plugin != p.Plugins[0] {
		readiness = readiness.WithText("plugin", plugin)
	}
	return entry.With("readiness", readiness.Bytes())
}

// differingKey names the key that makes a gate wait for something that the real plugin does not need, or is "".
func differingKey(ours, plugin gate.Needs) string {
	waitsForOther := func(a, b string) bool { return a != "" && !files.SamePath(a, b) }
	hasOtherNetwork := ours.Network != "" && plugin.Network == "" || ours.Type != "" && ours.Type != plugin.Type
	switch {
	case !ours.Skips(gate.CheckSubnetFile) && ours.SubnetFile != "" && plugin.SubnetFile == "":
		return "plugin name, in readiness.plugin,"
	case !ours.Skips(gate.CheckSubnetFile) && waitsForOther(ours.SubnetFile, plugin.SubnetFile):
		return `"subnetFile"`
	case !ours.Skips(gate.CheckNodename) && waitsForOther(ours.NodenameFile, plugin.NodenameFile):
		return `"nodename_file"`
	case !ours.Skips(hnsready.CheckHNS) && !ours.Skips(hnsready.CheckNetwork) && ours.Boot && hasOtherNetwork:
		return `"mode"`
	}
	return ""
}
