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
	// The log is private, because a real plugin's message may quote its config.
	f, err := files.OpenPrivate(path)
	if err != nil {
		return err
	}
	defer f.Close()
	unlock, err := files.Lock(f)
	if err != nil {
		return err
	}
	defer unlock()

	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size+int64(len(line)) > limit {
		addToOlder(path+Older, f, size, limit)
		if err := f.Truncate(0); err != nil {
			return err
		}
		size = 0
	}
	if _, err := f.WriteAt(line, size); err != nil {
		// A full disk must not leave half a line.
		return errors.Join(err, f.Truncate(size))
	}
	return nil
}

// addToOlder folds a full log of this size into the older generation.
// It returns no error, because the cap on the log's size matters more than its history.
func addToOlder(olderPath string, full *os.File, size, limit int64) {
	// An earlier call may have exited in the middle of this.
	files.RemoveTemporary(olderPath)

	recent := make([]byte, min(size, limit))
	if _, err := full.ReadAt(recent, size-int64(len(recent))); err != nil {
		return
	}
	past, _ := ReadFile(olderPath) // There may be no older generation yet.
	folded := compact(append(past, recent...), int(limit))
	if err := files.Replace(olderPath, bytes.NewReader(folded), 0o600); err != nil {
		_ = os.Remove(olderPath) // If it stays, the history only has a gap.
	}
}

// ReadFile returns the text of one generation of the log.
func ReadFile(path string) ([]byte, error) {
	return files.ReadTrusted(path, 2*maxSize)
}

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

// Parse returns the events in the text of a log. It passes over damaged lines.
func Parse(data []byte) []Event {
	var events []Event
	for line := range bytes.Lines(data) {
		var e Event
		if err := json.Unmarshal(line, &e); err != nil {
			continue
		}
		events = append(events, e)
	}
	return events
}
