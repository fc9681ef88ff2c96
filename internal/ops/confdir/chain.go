package confdir

import (
	"fmt"

	"github.com/hnsgate/hnsgate/internal/gate"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/profile"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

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

// gateEntry returns the gate-only entry that fits the real plugin's.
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
