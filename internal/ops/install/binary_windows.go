package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const exe = ".exe"

// swap renames staged to path, where a binary may be running. If that fails, the binary at path stays as it was.
func swap(staged, path string) error {
	removeMovedAside(path)
	return files.WhileInUse(func() error { return trySwap(staged, path) })
}

// trySwap makes one attempt. Windows cannot replace a running program, only rename it. Its name is then
// empty between two renames, and kubelet tries a pod again that meets that moment.
func trySwap(staged, path string) error {
	err := os.Rename(staged, path)
	if err == nil {
		return nil
	}
	if !exists(staged) || !exists(path) {
		return err
	}
	old, err := moveAside(path)
	if err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		errPutBack := files.WhileInUse(func() error { return os.Rename(old, path) })
		return errors.Join(err, errPutBack)
	}
	if err := os.Remove(old); err != nil {
		removeAtReboot(old)
	}
	return nil
}

// discard removes a file. A running program cannot be removed, so it is renamed, and goes at the next change or reboot.
func discard(path string) error {
	removeMovedAside(path)
	return files.WhileInUse(func() error {
		err := os.Remove(path)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if !strings.Contains(filepath.Base(path), exe) {
			return err // It is no program, so somebody is reading it and will soon let go.
		}
		old, err := moveAside(path)
		if err != nil {
			return err
		}
		removeAtReboot(old)
		return nil
	})
}

// moveAside gives a program a name that no runtime looks for, and returns that.
func moveAside(path string) (string, error) {
	old := fmt.Sprintf("%s.%d.old", path, time.Now().UnixNano())
	return old, os.Rename(path, old)
}

// removeMovedAside removes the earlier programs that were moved aside from path.
func removeMovedAside(path string) {
	for _, old := range files.Beside(path, ".old") {
		_ = os.Remove(old) // This fails while the program still runs, and the next change tries again.
	}
}

func removeAtReboot(path string) {
	// If Windows refuses, the file only wastes room until the next change removes it.
	_ = windows.MoveFileEx(windows.StringToUTF16Ptr(path), nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT)
}

// isExecutable is always true, since Windows has no such mode.
func isExecutable(os.FileInfo) bool { return true }
