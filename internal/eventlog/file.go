package eventlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/text"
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
		files.RemoveTemporary(path + Older) // a call can exit in the middle of this
		past, _ := ReadFile(path + Older)   // it may be absent
		last := make([]byte, min(size, limit))
		_, err := f.ReadAt(last, size-int64(len(last)))
		older := bytes.NewReader(compact(append(past, last...), int(limit)))
		if err == nil && files.Replace(path+Older, older, 0o600) != nil {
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

const (
	// Gap is the quiet that ends a run of lines. kubelet tries a pod again far sooner.
	Gap = 2 * time.Minute
	// RetryGap is the longest that kubelet takes to try a pod again, unless the DEL in between is slow.
	RetryGap = 20 * time.Second
	// maxPods is how many pods keep lines of their own in one run. That is as many as a node runs.
	maxPods = 250
	// OtherPods stands for the rest.
	OtherPods = "other pods"
)

// run is the lines of one kind that have followed each other.
type run struct {
	last  Event
	lines map[string]int // by pod, the index of its latest
}

// Fold replaces the repeats of one pod's message by the last of them, with a count.
func Fold(events []Event) []Event {
	events, runs := slices.Clone(events), map[string]*run{}
	isFolded := make([]bool, len(events))
	for i := range events {
		e := &events[i]
		isStateChange := e.Verb == Watch && e.Msg != Warning
		if isStateChange || e.Msg == Reconciled || e.Msg == Ready || e.Msg == "" {
			continue
		}
		kind := fmt.Sprintln(text.WithoutNumbers(e.Seen), e.Msg, e.Verb, e.Check, e.Reason, e.Network)
		if r := runs[kind]; r == nil || e.Began().Sub(r.last.Time) > Gap || !SameBoot(e.Boot, r.last.Boot) {
			runs[kind] = &run{lines: map[string]int{}}
		}
		r := runs[kind]
		isHold := e.Msg == TimedOut || e.Msg == EndedForReload
		if _, isKnown := r.lines[e.Pod]; !isKnown && len(r.lines) >= maxPods {
			e.Pod = OtherPods
		}
		if j, ok := r.lines[e.Pod]; ok && (!isHold || e.Began().Sub(events[j].Time) <= RetryGap) {
			isFolded[j], e.Since = true, cmp.Or(events[j].Since, events[j].Time)
			e.Repeats += events[j].Count()
		}
		r.last, r.lines[e.Pod] = *e, i
	}
	kept := events[:0]
	for i, e := range events {
		if !isFolded[i] {
			kept = append(kept, e)
		}
	}
	return kept
}

// compact returns as much of the end of a log as fits the limit. Its newest lines stay as they
// are, for the watcher to follow.
func compact(log []byte, limit int) []byte {
	newest := lastLines(log, limit/16)
	var folded []byte
	for _, e := range Fold(Parse(log[:len(log)-len(newest)])) {
		folded = append(folded, e.Line()...)
	}
	return lastLines(append(folded, newest...), limit)
}

func lastLines(log []byte, limit int) []byte {
	if len(log) <= limit {
		return log
	}
	_, whole, _ := bytes.Cut(log[len(log)-limit-1:], []byte("\n"))
	return whole
}
