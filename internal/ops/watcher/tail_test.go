package watcher

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hnsgate/hnsgate/internal/eventlog"
	"github.com/hnsgate/hnsgate/pkg/hnsready"
)

func TestATailMissesNothingWhenTheLogIsMoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write := func(i int) {
		log := eventlog.New(path, eventlog.Caller{})
		log.Add(eventlog.Reconciled, hnsready.Verdict{Seen: strings.Repeat("\x01", 1000)}, time.Duration(i)*time.Millisecond) // 6 KB
		log.Close()
	}
	write(999)
	tail, next := newTail(path), int64(0)
	for i := range 400 {
		write(i)
		if i%4 != 3 {
			continue
		}
		for _, e := range tail.Next() {
			if next++; e.WaitedMs != next-1 {
				t.Fatalf("got line %d in place of %d", e.WaitedMs, next-1)
			}
		}
	}
	if _, err := os.Stat(path + eventlog.Older); err != nil || next != 400 || tail.Next() != nil {
		t.Errorf("got %d lines, %v", next, err)
	}
}
