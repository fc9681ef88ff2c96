package process

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Processes returns the running programs.
func (Table) Processes() (processes []Process, err error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	var entry windows.ProcessEntry32
	entry.Size = uint32(unsafe.Sizeof(entry))
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		name := strings.ToLower(windows.UTF16ToString(entry.ExeFile[:]))
		processes = append(processes, Process{int(entry.ProcessID), strings.TrimSuffix(name, ".exe")})
	}
	if errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		err = nil
	}
	return processes, err
}

// CommandLine returns a process's program and arguments, as far as they can be read.
func CommandLine(pid int) []string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer func() { _ = windows.CloseHandle(process) }()
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return nil
	}
	args := []string{windows.UTF16ToString(path)}

	var line struct {
		windows.NTUnicodeString
		text [windows.MAX_LONG_PATH]uint16
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessCommandLineInformation, unsafe.Pointer(&line), uint32(unsafe.Sizeof(line)), nil) == nil {
		if words, _ := windows.DecomposeCommandLine(line.String()); len(words) > 0 {
			args = append(args, words[1:]...)
		}
	}
	return args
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
