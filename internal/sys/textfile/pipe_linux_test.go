package textfile

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeWithNoWriterDoesNotBlock(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(pipe, 10); !errors.Is(err, ErrNotRegular) {
		t.Errorf("got %v", err)
	}
}
