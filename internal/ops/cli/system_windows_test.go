package cli

import (
	"os"
	"sync/atomic"
	"testing"
	"time"
)

func TestFlushWaitsForTheReaderButNotForEver(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	defer r.Close()
	var isReading atomic.Bool
	time.AfterFunc(200*time.Millisecond, func() {
		isReading.Store(true)
		_, _ = r.Read(make([]byte, 4))
	})
	_, _ = w.WriteString("read")
	flush(w)
	if !isReading.Load() {
		t.Error("it returned before anything was read")
	}
	_, _ = w.WriteString("never read")
	flush(w)
}
