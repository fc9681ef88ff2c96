package contract

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"

	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
)

// playRole idles. As "parent" it first starts a child as a plugin's call does, and another that ends at once.
func playRole(role string) {
	if role == "parent" {
		self, _ := os.Executable()
		_, _ = process.Table{}.Start(context.Background(), process.Command{Path: self, Env: []string{roleVariable + "=idle"}})
		_, _ = process.Run(context.Background(), process.Table{}, time.Minute, process.Command{Path: "cmd", Args: []string{"/c", "exit"}})
		_, _ = os.Stdout.WriteString("started\n")
	}
	time.Sleep(2 * time.Minute)
}

const helperName = "contract-helper"

// startHelper runs a copy of this program, and returns once it has so many processes.
func startHelper(t *trial, role string, processes int) *exec.Cmd {
	self, err := os.Executable()
	t.must(err)
	program, err := os.ReadFile(self)
	t.must(err)
	cmd := exec.Command(filepath.Join(t.tempDir(), helperName+".exe"), "two words")
	cmd.Env, cmd.Dir = append(os.Environ(), roleVariable+"="+role), os.Getenv("SystemRoot")
	t.must(os.WriteFile(cmd.Path, program, 0o755))
	stdout, err := cmd.StdoutPipe()
	t.must(errors.Join(err, cmd.Start()))
	if role == "parent" {
		_, _ = stdout.Read(make([]byte, 1))
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.confirmedIf(eventually(func() bool { return len(helpers()) == processes }), "an administrator's process is not listed")
	return cmd
}

func helpers() []process.Process {
	running, _ := process.Table{}.Processes(helperName) // an error shows as none
	return running
}

func TestAProcessCanBeRead(test *testing.T) {
	t := assume(test, "The arguments and the current folder of another process can be read")
	cmd := startHelper(t, "idle", 1)
	var p process.Process
	isRead := eventually(func() bool {
		p = helpers()[0]
		return len(p.Args) == 2 && p.Args[1] == "two words" && files.SamePath(p.Dir, cmd.Dir)
	})
	t.confirmedIf(isRead, "%q in %s", p.Args, p.Dir)
}

func TestTheJobObject(test *testing.T) {
	t := assume(test, "The real plugin ends when its wrapper is killed")
	t.must(startHelper(t, "parent", 2).Process.Kill())
	eventually(func() bool { return len(helpers()) == 0 })
	t.confirmedIf(len(helpers()) == 0, "%d of 2 processes are left", len(helpers()))
}

func TestReplacingARunningProgram(test *testing.T) {
	t := assume(test, "A running program can be renamed, and another put in its place")
	path := startHelper(t, "idle", 1).Path
	t.must(files.WhileInUse(func() error { return os.Rename(path, path+".old") }))
	err := files.Replace(path, strings.NewReader("new"), 0o755)
	t.confirmedIf(err == nil, "renamed, and the error of replacing it: %v", err)
}

func TestTheBootTime(test *testing.T) {
	t := assume(test, "The boot time follows the steps of the clock, and their sum is kept")
	t.needs(!isWine, "a real kernel")
	clock := volatile.Store{}.Clock()
	steps, off := clock.BootedNow.Sub(clock.BootedThen), time.Since(clock.BootedNow)-clock.Uptime
	t.needs(steps.Abs() > time.Minute, "a clock that has been stepped by over a minute since the boot")
	t.confirmedIf(off.Abs() < 10*time.Second, "after steps of %s it is off by %s", steps, off)
}

func TestSYSTEMsProcesses(test *testing.T) {
	t := assume(test, "With SeDebugPrivilege an administrator can open the processes of SYSTEM")
	running, err := process.Table{}.Processes("svchost")
	t.must(err)
	t.needs(len(running) > 0, "a service that runs as SYSTEM")
	read := slices.DeleteFunc(slices.Clone(running), func(p process.Process) bool { return p.IsUnknown || p.Args == nil })
	t.confirmedIf(len(read) > 0, "%d of %d were read", len(read), len(running))
}

func TestAProcessThatCannotBeOpened(test *testing.T) {
	t := assume(test, "Without that privilege, a process that denies access is listed as unknown")
	cmd := startHelper(t, "idle", 1)
	h, err := windows.OpenProcess(windows.WRITE_DAC|windows.READ_CONTROL, false, uint32(cmd.Process.Pid))
	t.must(err)
	defer func() { _ = windows.CloseHandle(h) }()
	sd, err := windows.SecurityDescriptorFromString("D:(D;;0x1410;;;WD)(A;;GA;;;WD)") // nobody may query or read it
	t.must(err)
	dacl, _, err := sd.DACL()
	t.must(errors.Join(err, windows.SetSecurityInfo(h, windows.SE_KERNEL_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, dacl, nil)))
	privilege := []string{"SeDebugPrivilege"}
	_ = winio.DisableProcessPrivileges(privilege) // this account may not hold it
	defer func() { _ = winio.EnableProcessPrivileges(privilege) }()
	listed := helpers()
	t.confirmedIf(len(listed) == 1 && listed[0].IsUnknown, "%+v", listed)
}
