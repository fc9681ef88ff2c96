package process

import (
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// job holds this process, so the plugin and its children are in it from their
// first instruction. Its one handle closes when this process dies.
var job = sync.OnceValues(func() (windows.Handle, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	return h, windows.AssignProcessToJobObject(h, windows.CurrentProcess())
})

// tether makes the job deadly while the plugin runs. What a finished plugin
// chose to leave running stays, as it would without the wrapper. A pod is not
// failed for want of a job.
func tether(*exec.Cmd) (release func()) {
	limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	return func() { limit(0) }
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
