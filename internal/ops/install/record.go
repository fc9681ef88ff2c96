package install

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const recordFormat = 1

// Record is what was last applied. The node cannot tell where we have written, and an operator may break or
// delete the settings file. Only install and the watcher write the record, and they hold the [Lock] for that.
type Record struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	// ConfDirs are the folders that may have a config of ours. The first is the one in use.
	ConfDirs []string `json:"confDirs,omitempty"`
	// Binaries are the paths of the copies of the wrapper.
	Binaries []string `json:"binaries,omitempty"`
}

// RecordPath returns where the record is.
func RecordPath(m Machine) string { return filepath.Join(m.SettingsDir(), "applied.json") }

// LoadRecord reads the record. With an error it returns the zero Record.
func LoadRecord(m Machine) (Record, error) {
	path := RecordPath(m)
	data, err := files.ReadTrusted(path, netconf.MaxFileSize)
	if err != nil {
		return Record{}, err
	}
	var r Record
	if err := json.Unmarshal(data, &r); err != nil {
		return Record{}, fmt.Errorf("%s: %w", path, err)
	}
	if r.Format != recordFormat {
		return Record{}, fmt.Errorf("%s: this release reads only format %d", path, recordFormat)
	}
	if _, err := r.Settings.Check(); err != nil {
		return Record{}, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// encode returns the content of the record's file.
func (r Record) encode() []byte {
	r.Format = recordFormat
	data, _ := json.MarshalIndent(r, "", "  ") // A plain value always encodes.
	return append(data, '\n')
}

func (r Record) save(m Machine) error { return store(RecordPath(m), r.encode()) }
