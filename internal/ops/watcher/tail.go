package watcher

import (
	"bytes"
	"os"
	"slices"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/internal/sys/textfile"
)

// tail follows the log, also when its lines are moved to the older file.
type tail struct {
	Path string

	// read describes the file as it was last read.
	read os.FileInfo
	// last is the last line that was returned. Its time makes it unique.
	last []byte
}

// newTail returns a tail that starts at the end of the log.
func newTail(path string) *tail {
	t := &tail{Path: path}
	t.Next()
	return t
}

// Next returns the events that have been added since the last call.
// If the log cannot be read, they are left for the next call.
func (t *tail) Next() []eventlog.Event {
	info, err := os.Stat(t.Path)
	if err != nil || textfile.IsUnchanged(t.read, info) {
		return nil
	}
	data, err := eventlog.ReadFile(t.Path)
	if err != nil {
		return nil
	}
	return t.newEvents(info, data)
}

// newEvents returns the events after the last line, given the log's text and its state just before that was read.
func (t *tail) newEvents(info os.FileInfo, data []byte) []eventlog.Event {
	if int64(len(data)) < info.Size() {
		// The log was emptied while it was being read, so this may be just the start of what it had.
		return nil
	}
	lines := data[:bytes.LastIndexByte(data, '\n')+1]
	if len(lines) == 0 {
		return nil
	}
	unread := t.afterLast(lines)
	t.read = info
	for line := range bytes.Lines(unread) {
		t.last = line
	}
	t.last = slices.Clone(t.last) // This lets go of the rest of the text.
	return eventlog.Parse(unread)
}

// afterLast returns what follows the last line. If that is in neither file, it returns all the given lines.
func (t *tail) afterLast(lines []byte) []byte {
	if _, after, found := bytes.Cut(lines, t.last); found {
		return after
	}
	moved, _ := eventlog.ReadFile(t.Path + eventlog.Older) // Without that file, nothing was moved.
	if _, after, found := bytes.Cut(moved, t.last); found {
		return slices.Concat(after, lines)
	}
	return lines
}
