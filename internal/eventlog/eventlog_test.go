package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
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
	if err != nil {
		t.Fatal(err)
	}
	if len(events) != 1 {
		t.Fatalf("got %+v, want one event", events)
	}
	want := Event{
		Time: events[0].Time, Level: "INFO", Msg: Waiting, Caller: Caller{Pod: "ns/web"},
		Check: "hns", Reason: hnsready.Unreadable, Seen: "two\nlines", WaitedMs: 1500,
	}
	if events[0] != want {
		t.Errorf("got %+v, want %+v", events[0], want)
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
	for _, name := range []string{path, path + Older} {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if len(data) == 0 || len(data) > limit {
			t.Errorf("%s has %d bytes, want 1 to %d", name, len(data), limit)
		}
		for line := range bytes.Lines(data) {
			if !json.Valid(line) {
				t.Errorf("%s: broken line %q", name, line)
			}
		}
	}
}

func TestANightOfFailuresKeepsItsCause(t *testing.T) {
	const limit, tries = 256 << 10, 4000
	for _, pods := range []int{3, tries} {
		t.Run(fmt.Sprint(pods, " pods"), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			at := time.Now()
			lines := []Event{{Time: at, Msg: Reconciled, Seen: "the cause"}}
			for i := range tries {
				lines = append(lines, Event{
					Time: at.Add(time.Duration(i) * 2 * time.Second), Msg: Failed, Reason: PluginFailed,
					Caller: Caller{Verb: "ADD", Pod: fmt.Sprint("ns/pod", i%pods)}, Seen: fmt.Sprintf("sandbox %064x has no address", i),
				})
			}
			for _, e := range lines {
				if err := appendLine(path, e.Line(), limit); err != nil {
					t.Fatal(err)
				}
			}
			events, err := Read(path)
			if err != nil {
				t.Fatal(err)
			}
			count := 0
			for _, e := range events[1:] {
				count += 1 + e.Repeats
			}
			if events[0].Seen != "the cause" {
				t.Errorf("the log starts with %+v", events[0])
			}
			if count != tries {
				t.Errorf("the log counts %d failures, want %d", count, tries)
			}
		})
	}
}

func TestWhatAnInterruptedRotationLeftIsRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	left := path + Older + ".123.tmp"
	line := Event{Msg: Failed}.Line()
	if err := errors.Join(os.WriteFile(left, nil, 0o600), os.WriteFile(path, line, 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := appendLine(path, line, int64(len(line))); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(left); err == nil {
		t.Errorf("%s is still there", left)
	}
}
