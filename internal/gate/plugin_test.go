package gate

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/invoke"
)

func TestFind(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	dirs := []string{t.TempDir(), t.TempDir()}
	path := func(name string) string { return filepath.Join(dirs[1], name+invoke.ExecutableFileExtensions[0]) }
	if err := errors.Join(os.WriteFile(path("copy"), program, 0o755), os.WriteFile(path("real"), make([]byte, len(program)), 0o755), os.Mkdir(path("folder"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if got, err := FindPlugin("real", dirs); got != path("real") || err != nil {
		t.Errorf("real: got %s, %v", got, err)
	}
	if _, err := FindPlugin("copy", dirs); !errors.Is(err, errSelf) {
		t.Errorf("copy: got %v", err)
	}
	if _, err := FindPlugin("folder", dirs); err == nil || !strings.Contains(err.Error(), dirs[0]) {
		t.Errorf("folder: got %v", err)
	}
}
