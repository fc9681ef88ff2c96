package process

import (
	"os/exec"
	"syscall"
)

// tether has the kernel kill the program when the thread that started it ends. Go ends
// a thread only with a goroutine that is locked to it, and hnsgate has none on Linux.
func tether(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return func() {}
}
