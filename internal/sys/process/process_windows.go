package process

import (
	"os/exec"
	"sync"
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

// tether has Windows kill the job's processes if this one dies while any program runs. What a
// finished plugin chose to leave running stays, as it would without the wrapper. A pod is not
// failed for want of a job.
func tether(*exec.Cmd) (release func()) {
	addChildren(1)
	return func() { addChildren(-1) }
}

func addChildren(change int) {
	children.Lock()
	defer children.Unlock()
	children.count += change
	if children.count > 0 {
		limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	} else {
		limit(0)
	}
}

func limit(flags uint32) {
	h, err := job()
	if err != nil {
		return
	}
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, _ = windows.SetInformationJobObject(h, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&info)),
		uint32(unsafe.Sizeof(info)))
}
