package boot

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

const (
	formatVersion = 1
	maxRecordSize = 4 << 10
)

// record is the state file, which names the network that last passed.
type record struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Boot is Clock.BootedThen in Unix nanoseconds. It is only compared for equality.
	Boot int64 `json:"boot"`
	// Marker is whether the clean-up was known to be over then. A marker that a removed
	// install left behind must not hold pods at every boot.
	Marker bool `json:"marker"`
}

// isOf reports whether r is of this network in this boot.
func (r record) isOf(n hnsready.Network, clock volatile.Clock) bool {
	return r.ID == n.ID && r.Boot == clock.BootedThen.UnixNano()
}

// load returns a zero record for a file that cannot be used.
func load(m Machine, network string) (r record) {
	data, _ := files.ReadTrusted(filepath.Join(m.StateDir(), fileName(network)), maxRecordSize)
	if json.Unmarshal(data, &r) != nil || r.Version != formatVersion || r.ID == "" {
		return record{}
	}
	return r
}

func save(m Machine, network string, r record) error {
	data, _ := json.Marshal(r) // a plain value
	return files.WritePrivate(filepath.Join(m.StateDir(), fileName(network)), data)
}

// fileName spells in hex a network name that could not be part of a file name.
func fileName(network string) string {
	if !filepath.IsLocal(network) || filepath.Base(network) != network {
		network = hex.EncodeToString([]byte(network))
	}
	return "boot-" + network + ".json"
}
