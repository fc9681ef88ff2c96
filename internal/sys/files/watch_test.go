package files

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A waiter reads its file only when it is woken.
func TestNotifiesBelowFoldersThatDoNotExistYet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run", "flannel", "subnet.env")
	seen, armed := make(chan string, 1000), make(chan struct{})
	failed := make(chan error, 1)
	go func() {
		defer close(failed)
		first := true
		failed <- notify(t.Context(), []string{path}, func() {
			content, _ := os.ReadFile(path)
			seen <- string(content)
			if first {
				first = false
				close(armed)
			}
		})
	}()
	t.Cleanup(func() { // Windows cannot remove a folder that is still watched
		if err := <-failed; !errors.Is(err, context.Canceled) {
			t.Errorf("the watch ended with %v", err)
		}
	})
	<-armed
	for _, content := range []string{"made", "rewritten in place"} {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		for got := ""; got != content; {
			select {
			case got = <-seen:
			case err := <-failed:
				t.Fatal(err)
			case <-time.After(time.Minute):
				t.Fatalf("never woken for %q", content)
			}
		}
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{{"/a/b", "/a"}: true, {"/a", "/A"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false} {
		if got := within(filepath.FromSlash(pair[0]), filepath.FromSlash(pair[1])); got != want {
			t.Errorf("within(%q) = %v", pair, got)
		}
	}
}
