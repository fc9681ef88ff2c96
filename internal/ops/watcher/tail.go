package watcher

import (
	"bytes"
	"os"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
)

// tail follows a log as it grows.
type tail struct {
	Path string

	size     int64 // when it was last read
	modified time.Time
	last     []byte // the last line that was returned, which its time makes unique
}

// newTail returns a tail that starts at the end of the log.
func newTail(path string) *tail {
	t := &tail{Path: path}
	t.Next()
	return t
}

// Next returns the events that have been added since the last call.
func (t *tail) Next() (events []eventlog.Event) {
	info, err := os.Stat(t.Path)
	if err != nil || info.Size() == t.size && info.ModTime().Equal(t.modified) {
		return nil
	}
	data, err := eventlog.ReadFile(t.Path)
	if err != nil {
		return nil
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // whole lines
	if len(data) == 0 {                             // it has just been emptied
		return nil
	}
	unread := data
	if len(t.last) > 0 && !bytes.Contains(data, t.last) {
		moved, _ := eventlog.ReadFile(t.Path + eventlog.Older) // it may be absent
		unread = slices.Concat(moved, data)
	}
	if _, after, found := bytes.Cut(unread, t.last); found {
		data = after
	}
	t.size, t.modified = info.Size(), info.ModTime()
	for line := range bytes.Lines(data) {
		t.last = line
	}
	t.last = slices.Clone(t.last)
	return eventlog.Parse(data)
}
