package install

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/windows"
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
// The config is not touched, so no waiting pod has to give way to a reload.
func upgrade(path string, program []byte) []Step {
	name, staged := strings.TrimSuffix(path, exe), path+".tmp"
	return []Step{
		write(staged, program),
		write(name+".com", program),
		write(name, nil),
		removal(path),
		{fmt.Sprintf("rename %s to %s", staged, path), func() error { return os.Rename(staged, path) }},
		removal(name),
		removal(name + ".com"),
	}
}

// strayBinaries returns what a killed run may have left, in a safe order of removal.
func strayBinaries(path string) []string {
	name := strings.TrimSuffix(path, exe)
	return append([]string{name, name + ".com"}, beside(name, ".tmp")...)
}

// discard removes a file. A running program is renamed instead, and goes at the
// next change or reboot.
func discard(path string) error {
	for _, old := range beside(path, ".old") {
		_ = os.Remove(old) // fails while it still runs
	}
	if os.Remove(path) == nil {
		return nil
	}
	old := fmt.Sprintf("%s.%d.old", path, time.Now().UnixNano())
	if err := os.Rename(path, old); err != nil {
		return err
	}
	_ = windows.MoveFileEx(windows.StringToUTF16Ptr(old), nil, windows.MOVEFILE_DELAY_UNTIL_REBOOT)
	return nil
}
