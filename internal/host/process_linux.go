package host

import (
	"os/exec"
	"runtime"
	"syscall"
)

// tether has the kernel kill the plugin when the thread that started it ends.
func tether(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
