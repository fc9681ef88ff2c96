package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const (
	// maxSize caps the log, and its one older generation, at some thousand lines each.
	maxSize = 1 << 20
	// Older is added to the name of the log for that generation.
	Older = ".1"
)

// appendLine adds a line under a lock on the file. A full log is folded into the older
// one and emptied, because Windows cannot rename a file that somebody is following.
func appendLine(path string, line []byte, limit int64) error {
	return files.InFolder(filepath.Dir(path), func() error { return appendInFolder(path, line, limit) })
}

func appendInFolder(path string, line []byte, limit int64) error {
	f, err := files.OpenPrivate(path) // a real plugin's message may quote its config
	if err != nil {
		return err
	}
	defer f.Close()
	unlock, err := lock(f)
	if err != nil {
		return err
	}
	defer unlock()

	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size+int64(len(line)) > limit {
		files.RemoveTemporary(path + Older) // a call can exit in the middle of this
		past, _ := ReadFile(path + Older)   // it may be absent
		last := make([]byte, min(size, limit))
		_, err := f.ReadAt(last, size-int64(len(last)))
		if err == nil && files.Replace(path+Older, compact(append(past, last...), int(limit)), 0o600) != nil {
			_ = os.Remove(path + Older) // the cap matters more than the history
		}
		if err := f.Truncate(0); err != nil {
			return err
		}
		size = 0
	}
	if _, err := f.WriteAt(line, size); err != nil {
		return errors.Join(err, f.Truncate(size)) // a full disk must not leave half a line
	}
	return nil
}

// ReadFile returns the text of one generation of the log.
func ReadFile(path string) ([]byte, error) { return files.ReadTrusted(path, 2*maxSize) }

// Read returns the events in the log at path, oldest first. It passes over damaged lines.
func Read(path string) ([]Event, error) {
	var events []Event
	for _, name := range []string{path + Older, path} {
		data, err := ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		events = append(events, Parse(data)...)
	}
	return events, nil
}

// Parse returns the events in the text of a log.
func Parse(data []byte) (events []Event) {
	for line := range bytes.Lines(data) {
		var e Event
		if json.Unmarshal(line, &e) == nil {
			events = append(events, e)
		}
	}
	return events
}
