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
func (Table) Processes(names ...string) (processes []Process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, e := range entries {
		pid, _ := strconv.Atoi(e.Name())
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may be no process, or have ended
		args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		if name := strings.ToLower(filepath.Base(args[0])); IsOneOf(name, names) && runsOnHost(pid) {
			processes = append(processes, Process{PID: pid, Name: name, Args: args})
		}
	}
	return processes, err
}

// runsOnHost takes the namespace of this process's own IDs for the host's.
func runsOnHost(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, uids, _ := strings.Cut(string(status), "\nUid:")
	var uid int
	_, err := fmt.Sscan(uids, &uid)
	theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid))
	ours, _ := os.Readlink("/proc/self/ns/pid")
	return err == nil && admin.Is(uid) && theirs == ours
}

// CanStart starts a program.
func (m Table) CanStart(ctx context.Context, path string) error {
	_, err := Run(ctx, m, 5*time.Second, Command{Path: path, Env: []string{"CNI_COMMAND=VERSION"}})
	if answer.IsSilence(err) { // it did start
		return nil
	}
	return err
}
