package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// replaceBinary replaces a binary that reads "old" with one that reads "new", and calls meddle with
// the new file just before the swap. It returns the binary's content afterwards, and the error.
func replaceBinary(t *testing.T, meddle func(staged string)) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "wrapper"+exe)
	if err := os.WriteFile(path, []byte("old"), 0o755); err != nil {
		t.Fatal(err)
	}
	program := NewProgram(strings.NewReader("new"), int64(len("new")))
	steps := program.steps(path, func(swap func() error) error {
		meddle(path + ".new.tmp")
		return swap()
	})
	failure := Plan{Steps: steps}.Apply(func(Step) {})
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("the binary is gone: %v", err)
	}
	return string(content), failure
}

func TestTheWorkingBinaryStaysIfAVirusScannerTakesTheNewOne(t *testing.T) {
	content, err := replaceBinary(t, func(staged string) {
		if err := os.Remove(staged); err != nil {
			t.Fatal(err)
		}
	})
	if err == nil {
		t.Error("the step has not failed")
	}
	if content != "old" {
		t.Errorf("the binary is %q, want the old one", content)
	}
}
