package process

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
)

// Processes implements [Lister].
func (Table) Processes(names ...string) (processes []Process, err error) {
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

// inspect reports whether p runs with an administrator's rights on the host, and then reads what it can of it.
func (p *Process) inspect() bool {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(p.PID))
	if err != nil {
		h, err = windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(p.PID))
	}
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(h) }()
	if !admin.RunsOnHost(h) {
		return false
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

// ServiceCommandLine returns the program and arguments of a service, or nil if none has the name.
func ServiceCommandLine(name string) []string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SYSTEM\CurrentControlSet\Services\`+name, registry.QUERY_VALUE)
	if err != nil {
		return nil
	}
	defer key.Close()
	line, _, _ := key.GetStringValue("ImagePath")
	line, _ = registry.ExpandString(line)
	// The service manager takes a path with spaces and without quotes.
	if end := strings.Index(strings.ToLower(line), ".exe"); end >= 0 && end+len(".exe") <= len(line) && line[0] != '"' {
		line = `"` + line[:end+len(".exe")] + `"` + line[end+len(".exe"):]
	}
	if args, _ := windows.DecomposeCommandLine(line); len(args) > 0 {
		return args
	}
	return nil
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
