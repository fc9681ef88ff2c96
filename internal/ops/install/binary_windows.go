package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/ops/confdir"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const exe = ".exe"

// discard removes a file. A running program cannot be, so it is moved to the state
// folder or, from another volume, renamed where it is. It goes at the next change or reboot.
func discard(path string) error {
	RemoveOldBinaries()
	for _, old := range files.Beside(path, ".old") {
		_ = os.Remove(old) // fails while it still runs
	}
	return files.WhileInUse(func() error {
		err := os.Remove(path)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if confdir.IsOwn(path) { // the runtime is reading it
			return err
		}
		suffix := fmt.Sprintf(".%d.old", time.Now().UnixNano())
		old := oldBinaries() + suffix
		if files.MakePrivateDir(filepath.Dir(old)) != nil || os.Rename(path, old) != nil {
			old = path + suffix
			if err := os.Rename(path, old); err != nil {
				return err
			}
		}
		_ = windows.MoveFileEx(windows.StringToUTF16Ptr(old), nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT)
		return nil
	})
}

func oldBinaries() string { return filepath.Join(files.Abs(boot.StateDir), "binary") }

// RemoveOldBinaries removes those that have been moved aside, and returns those that still run.
func RemoveOldBinaries() (left []string) {
	return slices.DeleteFunc(files.Beside(oldBinaries(), ".old"), func(path string) bool { return os.Remove(path) == nil })
}
