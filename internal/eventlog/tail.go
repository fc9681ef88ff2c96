package eventlog

import (
	"bytes"
	"os"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/files"
)

// Tail follows a log as it grows.
type Tail struct {
	Path string

	size     int64 // when it was last read
	modified time.Time
	read     int    // how many bytes of it have been returned
	first    []byte // its first line, by which it is known after it has been moved
}

// NewTail returns a tail that starts at the end of the log.
func NewTail(path string) *Tail {
	t := &Tail{Path: path}
	t.Next()
	return t
}

// Next returns the events that have been added since the last call.
func (t *Tail) Next() (events []Event) {
	info, err := os.Stat(t.Path)
	if err != nil || info.Size() == t.size && info.ModTime().Equal(t.modified) {
		return nil
	}
	data, err := files.ReadTrusted(t.Path, 2*maxSize)
	if err != nil {
		return nil
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // whole lines
	if !bytes.HasPrefix(data, t.first) || len(data) < t.read {
		if moved, _ := files.ReadTrusted(t.Path+older, 2*maxSize); bytes.HasPrefix(moved, t.first) && len(moved) >= t.read {
			events = parse(moved[t.read:])
		}
		t.read = 0
	}
	events = append(events, parse(data[t.read:])...)
	t.size, t.modified, t.read = info.Size(), info.ModTime(), len(data)
	t.first = slices.Clone(data[:bytes.IndexByte(data, '\n')+1])
	return events
}
