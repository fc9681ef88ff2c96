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

// discard removes a file. A running program cannot be, so it is renamed, and goes at the next change or reboot.
func discard(path string) error {
	for _, old := range files.Beside(path, ".old") {
		_ = os.Remove(old) // fails while it still runs
	}
	return files.WhileInUse(func() error {
		err := os.Remove(path)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if !strings.Contains(filepath.Base(path), exe) { // somebody is reading it
			return err
		}
		old := fmt.Sprintf("%s.%d.old", path, time.Now().UnixNano())
		if err := os.Rename(path, old); err != nil {
			return err
		}
		_ = windows.MoveFileEx(windows.StringToUTF16Ptr(old), nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT)
		return nil
	})
}
