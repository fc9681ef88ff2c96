package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hnsgate/hnsgate/internal/answer"
	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// tether has the kernel kill the program when the thread that started it ends. Go ends
// a thread only with a goroutine that is locked to it, and hnsgate has none on Linux.
func tether(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return func() {}
}

// Processes implements [Lister].
func (Table) Processes(names ...string) ([]Process, error) {
	var processes []Process
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		if p, ok := readProcess(e.Name()); ok && IsOneOf(p.Name, names) && runsOnHost(p.PID) {
			processes = append(processes, p)
		}
	}
	return processes, err
}

// readProcess reads an entry of /proc. ok is false if that is no process, or one that has just ended.
func readProcess(entry string) (p Process, ok bool) {
	pid, err := strconv.Atoi(entry)
	if err != nil {
		return Process{}, false
	}
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return Process{}, false
	}
	args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	return Process{PID: pid, Name: strings.ToLower(filepath.Base(args[0])), Args: args}, true
}

// runsOnHost reports whether a process is an administrator's, and is in the same PID namespace as this one.
func runsOnHost(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return false
	}
	_, uids, _ := strings.Cut(string(status), "\nUid:")
	var uid int
	if _, err := fmt.Sscan(uids, &uid); err != nil {
		return false
	}
	// A link that cannot be read is "", and so differs from one that can.
	theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid))
	ours, _ := os.Readlink("/proc/self/ns/pid")
	return admin.Is(uid) && theirs == ours
}

// CanStart returns why the plugin at path cannot be started, or nil. It runs the plugin's VERSION.
func (m Table) CanStart(ctx context.Context, path string) error {
	_, err := Run(ctx, m, 5*time.Second, Command{Path: path, Env: []string{"CNI_COMMAND=VERSION"}})
	if answer.IsSilence(err) {
		// It has not ended in time, but it did start.
		return nil
	}
	return err
}
