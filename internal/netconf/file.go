package netconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hnsgate/hnsgate/internal/jsonobj"
	"github.com/hnsgate/hnsgate/pkg/textfile"
)

// MaxFileSize is the largest config file that is read. Real ones are a few KiB.
const MaxFileSize = 1 << 20

// File is a CNI config file, a list or a single entry.
type File struct {
	Path    string
	Top     jsonobj.Object
	Entries []jsonobj.Object
	IsList  bool
	SavedAs string // its encoding, if that is not plain UTF-8
}

// LoadFile reads the config file at path. The error is an [fs.PathError].
func LoadFile(path string) (File, error) {
	data, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return File{Path: path}, err
	}
	f, err := parseFile(data)
	if f.Path = path; err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

// parseFile reads the content of a config file.
func parseFile(data []byte) (f File, err error) {
	data, f.SavedAs = textfile.Decode(data)
	if f.Top, err = jsonobj.Parse(data); err != nil {
		return f, err
	}
	list := f.Top.Get("plugins")
	if f.IsList = list != nil; !f.IsList {
		f.Entries = []jsonobj.Object{f.Top}
		return f, nil
	}
	var items []json.RawMessage
	if json.Unmarshal(list, &items) != nil || len(items) == 0 {
		return f, errors.New(`"plugins" is not a list of one or more entries`)
	}
	for i, item := range items {
		entry, err := jsonobj.Parse(item)
		if err != nil {
			return f, fmt.Errorf("plugins[%d]: %w", i, err)
		}
		f.Entries = append(f.Entries, entry)
	}
	return f, nil
}

// Passed returns entry i as a runtime passes it, with the list's name and version.
func (f File) Passed(i int) jsonobj.Object {
	return f.Entries[i].WithText("name", f.Top.Text("name")).WithText("cniVersion", f.Top.Text("cniVersion"))
}
