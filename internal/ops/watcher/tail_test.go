package watcher

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

// writeLine adds a line of 6 KB, with its number in WaitedMs. Call it in virtual
// time, where closing the log waits for the line however slow the disk is.
func writeLine(path string, number int) {
	log := eventlog.New(path, eventlog.Caller{})
	log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: strings.Repeat("\x01", 1000)}, time.Duration(number)*time.Millisecond)
	log.Close()
}

func TestATailMissesNothingWhenTheLogIsMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "log")
		writeLine(path, 999)
		tail := newTail(path)
		var next int64
		for i := range 400 {
			writeLine(path, i)
			if i%4 != 3 {
				continue
			}
			for _, e := range tail.Next() {
				if e.WaitedMs != next {
					t.Fatalf("got line %d in place of %d", e.WaitedMs, next)
				}
				next++
			}
		}
		if next != 400 {
			t.Errorf("got %d lines of 400", next)
		}
		if more := tail.Next(); more != nil {
			t.Errorf("got %d lines a second time", len(more))
		}
		if _, err := os.Stat(path + eventlog.Older); err != nil {
			t.Errorf("the log was never moved: %v", err)
		}
	})
}

func TestATailRepeatsNothingWhenTheLogIsEmptiedWhileItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "log")
		for i := range 10 {
			writeLine(path, i)
		}
		tail := newTail(path)
		writeLine(path, 10)
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}

		if events := tail.newEvents(info, data[:len(data)/2]); events != nil {
			t.Errorf("half of the log gave %d old lines again", len(events))
		}
		if events := tail.Next(); len(events) != 1 || events[0].WaitedMs != 10 {
			t.Errorf("got %d lines afterwards, want just the new one", len(events))
		}
	})
}
