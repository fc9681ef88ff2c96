package eventlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestWhatIsAddedIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log")
	silent := New(path, Caller{})
	silent.Close()
	if _, err := os.Stat(filepath.Dir(path)); err == nil {
		t.Error("a log with no line made its folder")
	}

	log := New(path, Caller{Pod: "ns/web"})
	log.Add(Waiting, hnsready.Verdict{Check: "hns", Reason: hnsready.Unreadable, Seen: "two\nlines"}, 1500*time.Millisecond)
	log.Close()
	<-log.written
	events, err := Read(path)
	if err != nil || len(events) != 1 || events[0] != (Event{events[0].Time, "INFO", Waiting, Caller{Pod: "ns/web"}, "hns", hnsready.Unreadable, "two\nlines", 1500}) {
		t.Errorf("got %+v, %v", events, err)
	}
}

func TestManyWritersLeaveWholeLinesWithinTheCap(t *testing.T) {
	const writers, limit = 100, 4000
	path := filepath.Join(t.TempDir(), "log")
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			for j := range 5 {
				if err := appendLine(path, fmt.Appendf(nil, "{\"pod\":\"%d\",\"seen\":\"%*s\"}\n", i, 10*j, ""), limit); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	for _, name := range []string{path, path + older} {
		data, err := os.ReadFile(name)
		if err != nil || len(data) == 0 || len(data) > limit {
			t.Errorf("%s: %d bytes, %v", name, len(data), err)
		}
		for line := range bytes.Lines(data) {
			if !json.Valid(line) {
				t.Errorf("%s: broken line %q", name, line)
			}
		}
	}
}

func TestATailMissesNothingWhenTheLogIsMoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write := func(i int) {
		if err := appendLine(path, fmt.Appendf(nil, "{\"waitedMs\":%d}\n", i), 100); err != nil {
			t.Fatal(err)
		}
	}
	write(99)
	tail, next := NewTail(path), int64(0)
	for i := range 60 {
		if write(i); i%4 == 3 {
			for _, e := range tail.Next() {
				if next++; e.WaitedMs != next-1 {
					t.Fatalf("got line %d in place of %d", e.WaitedMs, next-1)
				}
			}
		}
	}
	if next != 60 || tail.Next() != nil {
		t.Errorf("got %d lines", next)
	}
}
