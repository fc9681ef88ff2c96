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
	Seen   string
	Remedy string
	// IsMismatch means that the gate is in the right place, but waits for something that the real plugin does not use.
	IsMismatch bool `json:",omitzero"`
}

// ChainMistakeIn returns the mistake in a file whose entry ours names this program. It is zero if all is well.
func ChainMistakeIn(p profile.Profile, file netconf.File, ours netconf.Config) ChainMistake {
	ourIndex := p.WrapperIn(file)
	realIndex := p.WrappableIn(file)
	if ourIndex < 0 || realIndex < 0 {
		return ChainMistake{}
	}
	// An entry that follows a source is meant to run the real plugin itself.
	if !ours.GateOnly && ours.Source != "" {
		return ChainMistake{}
	}

	name := file.Entries[ourIndex].Text("type")
	realEntry := file.Passed(realIndex)
	plugin := netconf.Type(realEntry)
	rightEntry := string(gateEntry(p, name, realEntry).Bytes())
	if !ours.GateOnly {
		return ChainMistake{
			Seen: fmt.Sprintf("the %s entry has no gateOnly in its readiness block, so it runs %s itself, "+
				"although the list has its own %s entry", name, ours.Plugin, plugin),
			Remedy: fmt.Sprintf("replace it with %s, ahead of the %s entry", rightEntry, plugin),
		}
	}
	if ourIndex > realIndex {
		return ChainMistake{
			Seen:   fmt.Sprintf("the gateOnly entry comes after the %s entry, so pods are attached before it waits", plugin),
			Remedy: fmt.Sprintf("move it ahead of the %s entry", plugin),
		}
	}

	asReal := netconf.Config{Settings: ours.Settings, Entry: realEntry}
	asReal.Plugin = plugin
	asReal.GateOnly = false
	key := differingKey(p.Needs(ours), p.Needs(asReal))
	if key == "" {
		return ChainMistake{}
	}
	return ChainMistake{
		Seen:       fmt.Sprintf("the gateOnly entry waits for something that the %s entry does not use", plugin),
		Remedy:     fmt.Sprintf("give it the same %s as the %s entry: %s", key, plugin, rightEntry),
		IsMismatch: true,
	}
}

// gateEntry returns the gate-only entry of type name that fits the real plugin's.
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

// differingKey returns the key that makes a gate wait for something that the real plugin does not need, or "".
func differingKey(ours, plugin gate.Needs) string {
	waitsForSubnetFile := ours.SubnetFile != "" && !ours.Skips(gate.CheckSubnetFile)
	waitsForNodename := ours.NodenameFile != "" && !ours.Skips(gate.CheckNodename)
	waitsForCalicosNetwork := ours.Boot && !ours.Skips(hnsready.CheckHNS) && !ours.Skips(hnsready.CheckNetwork)
	needsNoNetwork := ours.Network != "" && plugin.Network == ""
	needsOtherType := ours.Type != "" && ours.Type != plugin.Type
	switch {
	case waitsForSubnetFile && plugin.SubnetFile == "":
		return "plugin name, in readiness.plugin,"
	case waitsForSubnetFile && !files.SamePath(ours.SubnetFile, plugin.SubnetFile):
		return `"subnetFile"`
	case waitsForNodename && !files.SamePath(ours.NodenameFile, plugin.NodenameFile):
		return `"nodename_file"`
	case waitsForCalicosNetwork && (needsNoNetwork || needsOtherType):
		return `"mode"`
	default:
		return ""
	}
}
