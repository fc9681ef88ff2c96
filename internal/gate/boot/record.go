package boot

import (
	"encoding/hex"
	"encoding/json"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

// StateDir is the folder for what outlives a reboot. On Windows it is on the current drive.
const StateDir = "/var/lib/cni/hnsgate"

const (
	formatVersion = 1
	maxRecordSize = 4 << 10
)

// Record is the state file, which names the network that pods were last allowed to use.
type Record struct {
	ID string `json:"id"`
	// Boot is that boot's Clock.BootedThen in Unix nanoseconds, or 0 for a leftover. It is only compared for equality.
	Boot int64 `json:"boot"`
	// Marker is whether the clean-up was known to be over then. A marker that a removed
	// install left behind must not hold pods at every boot.
	Marker bool `json:"marker"`
}

// versioned is a Record as the file has it.
type versioned struct {
	Version int `json:"version"`
	Record
}

// ReadRecord returns the record of a network name. It is zero if the file
// is missing, damaged or not to be trusted, because lost state never holds a pod.
func ReadRecord(m Machine, network string) Record {
	data, err := files.ReadTrusted(recordPath(m, network), maxRecordSize)
	if err != nil {
		return Record{}
	}
	var file versioned
	if err := json.Unmarshal(data, &file); err != nil {
		return Record{}
	}
	if file.Version != formatVersion || file.ID == "" {
		return Record{}
	}
	return file.Record
}

// WriteRecord replaces the record of a network name.
func WriteRecord(m Machine, network string, r Record) error {
	data, err := json.Marshal(versioned{Version: formatVersion, Record: r})
	if err != nil {
		return err
	}
	return files.WritePrivate(recordPath(m, network), data)
}

func recordPath(m Machine, network string) string {
	return filepath.Join(m.StateDir(), fileName(network))
}

// fileName spells in hex a network name that could not be part of a file name.
func fileName(network string) string {
	if !filepath.IsLocal(network) || filepath.Base(network) != network {
		network = hex.EncodeToString([]byte(network))
	}
	return "boot-" + network + ".json"
}
