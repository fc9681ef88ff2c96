package contract

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/hnsgate/hnsgate/internal/sys/admin"
	"github.com/hnsgate/hnsgate/internal/sys/files"
	"github.com/hnsgate/hnsgate/internal/sys/lock"
	"github.com/hnsgate/hnsgate/internal/sys/process"
	"github.com/hnsgate/hnsgate/internal/sys/volatile"
	"github.com/hnsgate/hnsgate/test/token"
)

// onlyAdministratorsCan tries open as this account with its rights, with fewer, and as an ordinary user.
func onlyAdministratorsCan(t *trial, open func() error) {
	const administrators, system = windows.WinBuiltinAdministratorsSid, windows.WinLocalSystemSid
	without := func(kinds ...windows.WELL_KNOWN_SID_TYPE) error {
		restricted, err := token.Without(kinds...)
		t.must(err)
		var forThread windows.Token
		t.must(windows.DuplicateTokenEx(restricted, windows.TOKEN_ALL_ACCESS, nil, windows.SecurityImpersonation, windows.TokenImpersonation, &forThread))
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		t.must(windows.SetThreadToken(nil, forThread))
		defer func() { _, _, _ = windows.RevertToSelf(), forThread.Close(), restricted.Close() }()
		return open()
	}
	asAdministrator, asUser := without(system), without(system, administrators)
	isRight, asSystem := asAdministrator == nil && errors.Is(asUser, fs.ErrPermission), "not tried, as this is not SYSTEM"
	if self, err := windows.GetCurrentProcessToken().GetTokenUser(); err == nil && self.User.Sid.IsWellKnown(system) {
		err := without(administrators)
		isRight, asSystem = isRight && err == nil, fmt.Sprint(err)
	}
	t.confirmedIf(isRight, "the error for an administrator: %v; a user: %v; SYSTEM: %s", asAdministrator, asUser, asSystem)
}

func TestOurFiles(test *testing.T) {
	t := assume(test, "Only SYSTEM and administrators can open our files")
	t.needs(!isWine, "real permissions")
	path := filepath.Join(t.tempDir(), "private")
	t.must(files.Replace(path, nil, 0o600))
	onlyAdministratorsCan(t, func() error {
		_, err := os.ReadFile(path)
		return err
	})
}

func TestOurMutexes(test *testing.T) {
	t := assume(test, "Only SYSTEM and administrators can open our mutexes")
	t.needs(!isWine, "real permissions")
	unlock, ok := lock.Node{}.Lock(t.ctx(), "contract", time.Second)
	t.confirmedIf(ok, "it could not be taken")
	defer unlock()
	onlyAdministratorsCan(t, func() error {
		h, err := windows.OpenMutex(windows.MUTEX_ALL_ACCESS, false, windows.StringToUTF16Ptr(`Global\hnsgate-contract`))
		if err != nil {
			return err
		}
		return windows.CloseHandle(h)
	})
}

func TestOurRegistryKeys(test *testing.T) {
	t := assume(test, "Only SYSTEM and administrators can open our registry keys")
	t.needs(!isWine, "real permissions")
	const path = `SOFTWARE\hnsgate-texts`
	open := func() error {
		key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
		if err != nil {
			return err
		}
		return key.Close()
	}
	if *destructive && open() != nil {
		t.must(volatile.Store{}.SetVolatileText("contract", ""))
		defer func() { _ = registry.DeleteKey(registry.LOCAL_MACHINE, path) }()
	}
	t.needs(!errors.Is(open(), fs.ErrNotExist), "a node on which the watcher has run, or -destructive")
	onlyAdministratorsCan(t, open)
}

func TestAContainersProcesses(test *testing.T) {
	t := assume(test, "A container's processes can be distinguished from the host's")
	t.needs(!isWine, "real containers")
	const inEveryContainer = "cexecsvc"
	all, err := exec.Command("tasklist", "/fo", "csv").Output()
	t.must(err)
	count := strings.Count(strings.ToLower(string(all)), inEveryContainer)
	t.needs(count > 0, "a running container")
	trusted, err := process.Table{}.Processes(inEveryContainer)
	t.confirmedIf(err == nil && len(trusted) == 0, "the host lists %d, of which %d pass for its own (%v)", count, len(trusted), err)
}

func TestAnAdministratorsJunction(test *testing.T) {
	t := assume(test, `An administrator's junction below C:\ is followed, unless it leads into a system folder`)
	t.needs(*destructive && !isWine, "-destructive, and real junctions")
	drive := os.Getenv("SystemDrive") + `\`
	link, folder := drive+"hnsgate-contract-link", drive+"hnsgate-contract-target"
	t.must(os.Mkdir(folder, 0o755))
	defer func() { _ = os.Remove(folder) }()
	isFollowed := func(target string) bool {
		t.must(exec.Command("cmd", "/c", "mklink", "/j", link, target).Run())
		defer func() { _ = os.Remove(link) }()
		return admin.ControlsLink(link)
	}
	toFolder, toRoot, toWindows := isFollowed(folder), isFollowed(drive), isFollowed(os.Getenv("SystemRoot"))
	t.confirmedIf(toFolder && toRoot && !toWindows, "to a folder: %t, to the root: %t, to Windows: %t", toFolder, toRoot, toWindows)
}
