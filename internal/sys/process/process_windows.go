package process

import (
	"context"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// job contains this process, so the plugin and its children are in it from their
// first instruction. Its one handle closes when this process dies.
var job = sync.OnceValues(func() (windows.Handle, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	return h, windows.AssignProcessToJobObject(h, windows.CurrentProcess())
})

// children counts the programs that are running. Repair runs several at once.
var children struct {
	sync.Mutex
	count int
}

// tether has Windows kill the job's processes if this one dies while any program runs. What a finished plugin chose to
// leave running stays, as it would without the wrapper.
func tether(*exec.Cmd) (release func()) {
	addChildren(1)
	return func() { addChildren(-1) }
}

// addChildren changes the count, and has the job kill its processes only while that is above zero.
func addChildren(change int) {
	children.Lock()
	defer children.Unlock()
	children.count += change
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if children.count > 0 {
		info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	// If there is no job or it cannot be set, the program runs untethered. That is no reason to fail a pod.
	h, err := job()
	if err != nil {
		return
	}
	_, _ = windows.SetInformationJobObject(h, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&info)),
		uint32(unsafe.Sizeof(info)))
}

// CanStart returns why the program at path cannot be started, or nil.
// It makes the process, and ends it before its first instruction.
func (Table) CanStart(ctx context.Context, path string) error {
	cmd := exec.CommandContext(ctx, path)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		return err
	}
	// The answer is known by now. Wait would only report the kill.
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	return nil
}
