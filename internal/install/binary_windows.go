package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/gate/boot"
	"github.com/hnsgate/hnsgate/internal/netconf"
	"github.com/hnsgate/hnsgate/internal/sys/files"
)

const exe = ".exe"

// upgrade replaces a binary that pods may be waiting in. Windows cannot replace a
// running program, only rename it, so for a moment its name is empty. A standby
// fills that gap, also if this process is killed in it:
//
//  1. libcni looks for NAME.exe, and then for NAME. An empty NAME is put there.
//  2. Go runs a path without an extension by trying those in PATHEXT, so the
//     runtime starts NAME.com, which is the new program.
//
// The config is not touched, so no reload ends the wait of a pod.
func (p *Program) upgrade(path string) []Step {
	name, staged := strings.TrimSuffix(path, exe), path+".tmp"
	detail := func(s Step) Step {
		s.IsDetail = true
		return s
	}
	return []Step{
		detail(p.write(staged)),
		detail(p.write(name + ".com")),
		detail(NewProgram(strings.NewReader(""), 0).write(name)),
		detail(removal(path)),
		NewStep("replace "+path, func() error {
			return files.WhileInUse(func() error { return os.Rename(staged, path) })
		}),
		detail(removal(name)),
		detail(removal(name + ".com")),
	}
}

// strayBinaries returns what a killed run may have left, in a safe order of removal.
func strayBinaries(path string) []string {
	name := strings.TrimSuffix(path, exe)
	return append([]string{name, name + ".com"}, files.Beside(name, ".tmp")...)
}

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
		} else if netconf.IsOwn(path) { // the runtime is reading it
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
