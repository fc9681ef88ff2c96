package process

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// An administrator holds the privilege to open SYSTEM's processes, but must enable it.
var enableDebugPrivilege = sync.OnceFunc(func() {
	// Without the privilege, those processes are listed as unknown.
	_ = winio.EnableProcessPrivileges([]string{"SeDebugPrivilege"})
})

// Processes implements [Lister].
func (Table) Processes(names ...string) ([]Process, error) {
	enableDebugPrivilege()
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer closeHandle(snapshot)

	var processes []Process
	var entry windows.ProcessEntry32
	entry.Size = uint32(unsafe.Sizeof(entry))
	err = windows.Process32First(snapshot, &entry)
	for err == nil {
		name := strings.TrimSuffix(strings.ToLower(windows.UTF16ToString(entry.ExeFile[:])), ".exe")
		if IsOneOf(name, names) {
			if p, ok := inspect(entry.ProcessID, name); ok {
				processes = append(processes, p)
			}
		}
		err = windows.Process32Next(snapshot, &entry)
	}
	if errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return processes, nil
	}
	return processes, err
}

// inspect reads what it can of a process. ok is false if that has ended, or is not an administrator's on the host.
func inspect(pid uint32, name string) (p Process, ok bool) {
	p = Process{PID: int(pid), Name: name}
	h, err := openProcess(pid)
	if err != nil {
		p.IsUnknown = errors.Is(err, windows.ERROR_ACCESS_DENIED)
		return p, p.IsUnknown
	}
	defer closeHandle(h)
	isOnHost, err := admin.RunsOnHost(h)
	if !isOnHost {
		p.IsUnknown = errors.Is(err, windows.ERROR_ACCESS_DENIED)
		return p, p.IsUnknown
	}

	commandLine, dir := readParameters(h)
	p.Dir = dir
	p.Args = arguments(commandLine, cmp.Or(imagePath(h), name))
	var created, unused windows.Filetime
	if err := windows.GetProcessTimes(h, &created, &unused, &unused, &unused); err == nil {
		p.Started = time.Unix(0, created.Nanoseconds())
	}
	return p, true
}

// openProcess opens a process with the right to read its memory, or failing that without it.
func openProcess(pid uint32) (windows.Handle, error) {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, pid)
	if err == nil {
		return h, nil
	}
	return windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
}

func closeHandle(h windows.Handle) {
	_ = windows.CloseHandle(h) // It was only read from.
}

// arguments returns program and the words after the first, or nil for a command line that could not be read.
func arguments(commandLine, program string) []string {
	words, err := windows.DecomposeCommandLine(commandLine)
	if err != nil || len(words) == 0 {
		return nil
	}
	return append([]string{program}, words[1:]...)
}

// imagePath returns the path of a process's program. It may be empty for a HostProcess program,
// whose volume has no drive letter.
func imagePath(h windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if err := windows.QueryFullProcessImageName(h, 0, &path[0], &size); err != nil {
		return ""
	}
	return windows.UTF16ToString(path)
}

// readParameters returns a process's command line and current folder, or "" for one that cannot be read.
// Only the process's own memory has its current folder.
//
// The addresses are those of another process, so they must not be kept as pointers. After a step has failed
// its address stays 0, at which the later steps read nothing.
func readParameters(h windows.Handle) (commandLine, dir string) {
	// This is a PROCESS_BASIC_INFORMATION, whose second word is the address of the process environment block.
	var basic [unsafe.Sizeof(windows.PROCESS_BASIC_INFORMATION{}) / unsafe.Sizeof(uintptr(0))]uintptr
	_ = windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic),
		uint32(unsafe.Sizeof(basic)), nil)
	peb := basic[1]

	var parameters uintptr
	readMemory(h, peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters), unsafe.Pointer(&parameters),
		unsafe.Sizeof(parameters))

	var layout windows.RTL_USER_PROCESS_PARAMETERS
	commandLine = readString(h, parameters+unsafe.Offsetof(layout.CommandLine))
	dir = readString(h, parameters+unsafe.Offsetof(layout.CurrentDirectory))
	return commandLine, dir
}

// readString returns the UNICODE_STRING at an address in another process.
func readString(h windows.Handle, address uintptr) string {
	var header struct {
		length, capacity uint16 // in bytes
		buffer           uintptr
	}
	readMemory(h, address, unsafe.Pointer(&header), unsafe.Sizeof(header))
	text := make([]uint16, header.length/2+1)
	readMemory(h, header.buffer, unsafe.Pointer(&text[0]), uintptr(header.length))
	return windows.UTF16ToString(text)
}

// readMemory copies size bytes from an address in another process.
func readMemory(h windows.Handle, from uintptr, to unsafe.Pointer, size uintptr) {
	_ = windows.ReadProcessMemory(h, from, (*byte)(to), size, nil) // What cannot be read stays zero.
}
