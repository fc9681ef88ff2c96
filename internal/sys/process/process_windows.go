package process

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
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
// leave running stays, as it would without the wrapper. A pod is not failed for want of a job.
func tether(*exec.Cmd) (release func()) {
	addChildren(1)
	return func() { addChildren(-1) }
}

func addChildren(change int) {
	children.Lock()
	defer children.Unlock()
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if children.count += change; children.count > 0 {
		info.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	h, err := job()
	if err != nil {
		return
	}
	_, _ = windows.SetInformationJobObject(h, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&info)),
		uint32(unsafe.Sizeof(info)))
}

// An administrator holds the privilege to open SYSTEM's processes, but must enable it.
var enableDebugPrivilege = sync.OnceFunc(func() { _ = winio.EnableProcessPrivileges([]string{"SeDebugPrivilege"}) })

// Processes implements [Lister].
func (Table) Processes(names ...string) (processes []Process, err error) {
	enableDebugPrivilege()
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	var entry windows.ProcessEntry32
	entry.Size = uint32(unsafe.Sizeof(entry))
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		name := strings.ToLower(windows.UTF16ToString(entry.ExeFile[:]))
		p := Process{PID: int(entry.ProcessID), Name: strings.TrimSuffix(name, ".exe")}
		if IsOneOf(p.Name, names) && p.inspect() {
			processes = append(processes, p)
		}
	}
	if errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		err = nil
	}
	return processes, err
}

// inspect reads what it can of p. It returns false if p has ended, or is not an administrator's on the host.
func (p *Process) inspect() bool {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(p.PID))
	if err != nil {
		h, err = windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(p.PID))
	}
	var isOnHost bool
	if err == nil {
		defer func() { _ = windows.CloseHandle(h) }()
		isOnHost, err = admin.RunsOnHost(h)
	}
	if !isOnHost {
		p.IsUnknown = errors.Is(err, windows.ERROR_ACCESS_DENIED)
		return p.IsUnknown
	}
	line, dir := readParameters(h)
	p.Dir = dir
	var created, unused windows.Filetime
	if windows.GetProcessTimes(h, &created, &unused, &unused, &unused) == nil {
		p.Started = time.Unix(0, created.Nanoseconds())
	}
	p.Args = arguments(line, cmp.Or(imagePath(h), p.Name))
	return true
}

// arguments returns nil for a command line that could not be read.
func arguments(commandLine, program string) []string {
	words, _ := windows.DecomposeCommandLine(commandLine)
	if len(words) == 0 {
		return nil
	}
	return append([]string{program}, words[1:]...)
}

// imagePath may be empty for a HostProcess program, whose volume has no drive letter.
func imagePath(h windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(h, 0, &path[0], &size) != nil {
		return ""
	}
	return windows.UTF16ToString(path)
}

// readParameters reads the process's own memory, which alone has its current folder. What cannot be read is empty.
func readParameters(h windows.Handle) (commandLine, dir string) {
	// read fills so many bytes at to from an address in the process.
	read := func(from uintptr, to unsafe.Pointer, size uintptr) {
		_ = windows.ReadProcessMemory(h, from, (*byte)(to), size, nil)
	}
	// The addresses are not of this process, so they must not be kept as pointers.
	var basic [unsafe.Sizeof(windows.PROCESS_BASIC_INFORMATION{}) / unsafe.Sizeof(uintptr(0))]uintptr
	_ = windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic),
		uint32(unsafe.Sizeof(basic)), nil)
	var parameters uintptr
	const pebAddress = 1
	read(basic[pebAddress]+unsafe.Offsetof(windows.PEB{}.ProcessParameters), unsafe.Pointer(&parameters),
		unsafe.Sizeof(parameters))
	textAt := func(offset uintptr) string {
		var text struct {
			bytes, room uint16
			address     uintptr
		}
		read(parameters+offset, unsafe.Pointer(&text), unsafe.Sizeof(text))
		buffer := make([]uint16, text.bytes/2+1)
		read(text.address, unsafe.Pointer(&buffer[0]), uintptr(text.bytes))
		return windows.UTF16ToString(buffer)
	}
	var layout windows.RTL_USER_PROCESS_PARAMETERS
	return textAt(unsafe.Offsetof(layout.CommandLine)), textAt(unsafe.Offsetof(layout.CurrentDirectory))
}

// CanStart makes the process, and ends it before its first instruction.
func (Table) CanStart(ctx context.Context, path string) error {
	cmd := exec.CommandContext(ctx, path)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, _ = cmd.Process.Kill(), cmd.Wait()
	return nil
}
