package netconf

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"hash/fnv"
	"slices"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
)

// ChainKey is install's note in the entry that it wraps. It is not among the settings,
// which an older binary would refuse.
const ChainKey = "hnsgate/chain"

// Chain is what our wrapped entry says, under [ChainKey], of the source's other entries.
type Chain struct {
	// After has the types of the entries after the wrapped one. Without it, an entry that the
	// source has dropped would look like one that another installer has appended to our file.
	After []string `json:"after,omitempty"`
	// Sum changes with any of them. An ADD sees only its own entry, and by this knows
	// that the runtime is still running an older list.
	Sum string `json:"sum"`
}

// ChainOf returns the note for the wrapped entry at index. It is nil if the source has no other entry.
func ChainOf(source File, index int) json.RawMessage {
	if len(source.Entries) == 1 {
		return nil
	}
	var c Chain
	for _, e := range source.Entries[index+1:] {
		c.After = append(c.After, Type(e))
	}
	var others bytes.Buffer
	entries := slices.Delete(slices.Clone(source.Entries), index, index+1)
	_ = json.Compact(&others, jsonobj.List(entries)) // they are valid
	hash := fnv.New64a()
	_, _ = hash.Write(others.Bytes())
	c.Sum = hex.EncodeToString(hash.Sum(nil))
	text, _ := json.Marshal(c)
	return text
}

// IsLoadedFrom reports whether c has what a runtime takes from a list when it loads that: its
// name and version, the capabilities and args of the entry at index, and the other entries, as chain sums them up.
func (c Config) IsLoadedFrom(source File, index int, chain json.RawMessage) bool {
	runtimeChoosesVersion := source.IsList && source.Top.Get("cniVersions") != nil
	return c.Entry.Text("name") == source.Top.Text("name") &&
		(runtimeChoosesVersion || c.Entry.Text("cniVersion") == source.Top.Text("cniVersion")) &&
		jsonobj.Equal(c.Entry.Get("capabilities"), source.Entries[index].Get("capabilities")) &&
		jsonobj.Equal(c.Entry.Get("args"), source.Entries[index].Get("args")) &&
		jsonobj.Equal(c.Entry.Get(ChainKey), chain)
}
