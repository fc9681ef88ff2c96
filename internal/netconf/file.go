package netconf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hnsgate/hnsgate/internal/netconf/jsonobj"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// The limits of a config file. Real ones are a few KiB, and 8 levels deep.
const (
	MaxFileSize = 1 << 20
	MaxDepth    = 32
)

// maxListDepth adds the two levels that a list puts around an entry, so that an entry
// which passes alone also passes in a list.
const maxListDepth = MaxDepth + 2

var errTooDeep = fmt.Errorf("it is nested over %d levels deep", MaxDepth)

// OverLimit reports whether a file was refused for a limit that containerd does not have.
func OverLimit(err error) bool {
	return errors.Is(err, errTooDeep) || errors.Is(err, textfile.ErrTooLarge)
}

// File is a CNI config file, a list or a single entry.
type File struct {
	Path    string
	Top     jsonobj.Object // the file's outermost object
	Entries []jsonobj.Object
	IsList  bool
	Data    []byte // the content, in UTF-8
	SavedAs string // the encoding on disk, if that is not plain UTF-8
}

// LoadFile reads the config file at path. The error is an [fs.PathError].
func LoadFile(path string) (File, error) { return LoadFileWith(textfile.Open, path) }

// LoadFileWith is LoadFile with another way to open the file.
func LoadFileWith(open func(path string) (*os.File, error), path string) (File, error) {
	data, err := textfile.ReadWith(open, path, MaxFileSize)
	if err != nil {
		return File{Path: path}, err
	}
	f, err := parseFile(data)
	f.Path = path
	if err != nil {
		return f, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return f, nil
}

// parseFile returns as much of the file as it could read, also with an error.
func parseFile(data []byte) (File, error) {
	var f File
	f.Data, f.SavedAs = textfile.Decode(data)
	top, err := jsonobj.Parse(f.Data)
	if err != nil {
		return f, err
	}
	f.Top = top
	list := top.Get("plugins")
	f.IsList = list != nil

	limit := MaxDepth
	if f.IsList {
		limit = maxListDepth
	}
	if jsonobj.Depth(f.Data) > limit {
		return f, errTooDeep
	}

	if !f.IsList {
		f.Entries = []jsonobj.Object{top}
		return f, nil
	}
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil || len(items) == 0 {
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

// Types returns the plugin that each entry names.
func (f File) Types() []string {
	var types []string
	for _, e := range f.Entries {
		types = append(types, Type(e))
	}
	return types
}
