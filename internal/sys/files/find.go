package files

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hnsgate/hnsgate/internal/answer"
)

// ErrSelf means that the real plugin's file is this program, which would call itself for ever.
var ErrSelf error = &answer.Fault{Kind: answer.Self, Text: "is this program itself, not the real plugin"}

// FindPlugin is LocatePlugin for the real plugin.
func FindPlugin(name string, dirs []string) (string, error) {
	path, info, err := LocatePlugin(name, dirs)
	if err == nil && isSelf(path, info) {
		return "", fmt.Errorf("%s %w", path, ErrSelf)
	}
	return path, err
}

// LocatePlugin returns the file that a runtime would run for the plugin name. It is libcni's
// invoke.FindInPath, whose package would link OpenTelemetry and TLS into every pod's start.
func LocatePlugin(name string, dirs []string) (string, os.FileInfo, error) {
	for _, dir := range dirs {
		for _, extension := range extensions {
			path := filepath.Join(dir, name+extension)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				return Abs(path), info, nil
			}
		}
	}
	return "", nil, fmt.Errorf("there is no %s%s in %s", strings.TrimSuffix(name, extensions[0]), extensions[0],
		strings.Join(dirs, " or "))
}

// isSelf knows links and copies. It reads only a file of exactly this program's size.
func isSelf(path string, info os.FileInfo) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	if own, err := os.Stat(self); err != nil || own.Size() != info.Size() {
		return false
	}
	a, errA := os.ReadFile(self)
	b, errB := os.ReadFile(path)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
